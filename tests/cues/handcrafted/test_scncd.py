import numpy as np
import pytest
from numpy.testing import assert_allclose

from reidserve.cues.handcrafted.colour_names import NAMES, name_table
from reidserve.cues.handcrafted.scncd import centre_weights, region_descriptors, scncd
from tests import crops
from tests.oracles import scncd as oracle


def describe(images, weights):
    return region_descriptors(scncd(images, weights.astype(np.float32)))


def test_name_table_agrees_with_its_twin():
    drawn = np.random.default_rng(0).integers(32, size=(12, 3))
    with_ties = [(0, 0, 0), (8, 8, 8), (16, 16, 16), (31, 31, 31), (8, 0, 8)]
    for cell in [*map(tuple, drawn), *with_ties]:
        assert_allclose(name_table()[cell], oracle.cell_distribution(cell), atol=1e-6)


def test_every_cell_is_a_distribution_and_each_name_leads_its_own():
    assert_allclose(name_table().sum(axis=-1), 1, atol=1e-5)
    leaders = [name_table()[tuple(np.array(rgb) // 8)].argmax() for rgb in NAMES.values()]
    assert leaders == list(range(16))


def test_agrees_with_its_twin():
    images = crops.varied()
    weights = np.random.default_rng(1).random(images.shape[:3])
    weights[:, :8] /= 100
    for found, stripes in zip(describe(images, weights), (16, 4), strict=True):
        assert found.shape == (len(images), stripes * 448)
        for row, image, weight in zip(found, images, weights, strict=True):
            assert_allclose(row, oracle.scncd(image, weight, name_table(), stripes), atol=1e-5)


def test_masked_pixels_do_not_count():
    images = crops.figures(1).repeat(2, axis=0)
    images[1, :, :12] = (0, 255, 0)
    masks = np.ones(images.shape[:3])
    masks[:, :, :12] = 0
    for first, second in describe(images, masks):
        assert np.array_equal(first, second)


def test_an_empty_mask_gives_zeros():
    for rows in describe(crops.figures(1), np.zeros((1, 128, 48))):
        assert not rows.any()


def test_centre_weights_are_symmetric_with_sigma_a_quarter_of_the_width():
    weights = centre_weights()
    assert np.array_equal(weights, weights[::-1])
    assert weights[0] == pytest.approx(np.exp(-(23.5**2) / 288))


def test_weights_of_another_shape_are_refused():
    with pytest.raises(ValueError, match=r"weights of shape \(2, 128, 48\)"):
        describe(crops.figures(2), np.ones((1, 128, 48)))
