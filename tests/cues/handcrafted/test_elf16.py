import numpy as np
from numpy.testing import assert_allclose

from reidserve.cues.handcrafted.elf16 import elf16, filter_bank
from tests import crops
from tests.oracles import elf16 as oracle


def test_agrees_with_its_twin():
    images = crops.varied()
    found = elf16(list(images)).reshape(len(images), 16, 40, 16)
    moved = np.abs(found - [oracle.elf16(image) for image in images]).sum(axis=-1) / 2
    assert moved[..., :19].max() < 1e-6
    # Rounding carries the odd filter response, of 96 in a stripe, over the edge of a bin.
    assert moved.max() < 1.5 / 96
    assert moved.mean() < 1e-4


def test_every_histogram_sums_to_one_at_any_crop_size():
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*size, 3), np.uint8) for size in [(20, 9), (300, 100)]]
    assert_allclose(elf16(images).reshape(-1, 16).sum(axis=1), 1, rtol=1e-6)


def test_a_flat_crop_fills_one_bin_of_each_histogram():
    assert (elf16(list(crops.flat(0, 77, 255))).reshape(-1, 16).max(axis=1) == 1).all()


def test_schmid_filters_have_no_direction_and_gabor_filters_come_in_turned_pairs():
    schmid, gabor = np.split(filter_bank(), [13])
    assert_allclose(schmid, schmid.swapaxes(1, 2), atol=1e-7)
    assert_allclose(gabor[::2], gabor[1::2].swapaxes(1, 2), atol=1e-7)
    assert np.abs(gabor[::2] - gabor[1::2]).max() > 1e-3
