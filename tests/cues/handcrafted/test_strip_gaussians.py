import numpy as np
import pytest
from numpy.testing import assert_allclose

from reidserve.cues.handcrafted.strip_gaussians import strip_gaussians
from tests import crops
from tests.oracles import strip_gaussians as oracle


def masks_for(images):
    """Random ones, in which some strips show no person."""
    masks = np.random.default_rng(0).random(images.shape[:3], np.float32) ** 3
    masks[:, :40] = 0
    return masks


@pytest.mark.parametrize("images", [crops.varied(), crops.extreme()], ids=["varied", "extreme"])
def test_agrees_with_its_twin(images):
    masks = masks_for(images)
    found = np.stack(strip_gaussians(images, masks), axis=1)
    assert found.shape == (len(images), 2, 7 * 153)
    assert_allclose(found, list(map(oracle.strip_gaussians, images, masks)), atol=3e-3)


def test_an_image_is_described_the_same_in_any_company():
    images = crops.varied()
    masks = masks_for(images)
    together = np.array(strip_gaussians(images, masks))
    assert np.array_equal(strip_gaussians(images[1:], masks[1:]), together[:, 1:])


def test_images_of_another_size_are_refused():
    with pytest.raises(ValueError, match="128 high and 48 wide"):
        strip_gaussians(np.zeros((1, 64, 48, 3), np.uint8), np.ones((1, 64, 48), np.float32))
