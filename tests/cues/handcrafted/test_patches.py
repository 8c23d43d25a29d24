"""The colour and texture histograms of cues C1 to C4."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from reidserve.cues.handcrafted.colour_histograms import joint_histograms, marginal_histograms
from reidserve.cues.handcrafted.hog import hog
from reidserve.cues.handcrafted.siltp import siltp, siltp_codes
from tests import crops
from tests.oracles import patches as oracle


@pytest.mark.parametrize(
    ("kernel", "twin", "bins"),
    [
        (lambda images: joint_histograms(images).toarray(), oracle.joint, 512),
        (marginal_histograms, oracle.marginal, 48),
        (hog, oracle.hog, 8),
        (siltp, oracle.siltp, 162),
    ],
    ids=["joint", "marginal", "hog", "siltp"],
)
def test_agrees_with_its_twin(kernel, twin, bins):
    images = crops.varied()
    found = kernel(images)
    assert found.shape == (len(images), 31 * 5 * bins)
    assert_allclose(found, [twin(image) for image in images], rtol=1e-6)


def test_a_flat_crop_stores_one_joint_bin_for_each_patch():
    found = joint_histograms(crops.flat((32, 64, 255)))
    assert found.indices.tolist() == [512 * patch + 64 + 2 * 8 + 7 for patch in range(155)]
    assert_allclose(found.data, np.log(129), rtol=1e-6)


def test_joint_histograms_hold_patches_whose_pixels_all_differ():
    y, x = np.indices((128, 48))
    image = 32 * np.dstack([y % 8, x % 8, x // 8 % 2]).astype(np.uint8)
    found = joint_histograms(image[None])
    assert found.nnz == 155 * 128
    assert_allclose(found.toarray()[0], oracle.joint(image), rtol=1e-6)


def test_hog_ignores_which_side_of_an_edge_is_brighter():
    image = crops.figures(1)[..., :1].repeat(3, axis=-1)
    assert np.array_equal(hog(image), hog(255 - image))


@pytest.mark.parametrize(("right", "code"), [(69, 1), (70, 0), (130, 0), (131, 2)])
def test_siltp_tolerates_exactly_thirty_percent(right, code):
    levels = np.array([[[100, 100, 100, right]]], np.uint8)
    assert siltp_codes(levels, radius=3)[0, 0, 0] == code
