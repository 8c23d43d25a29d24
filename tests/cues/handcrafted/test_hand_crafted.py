"""Properties that every hand-crafted descriptor has."""

import numpy as np
import pytest

from reidserve.cues.handcrafted.colour_histograms import joint_histograms, marginal_histograms
from reidserve.cues.handcrafted.elf16 import elf16
from reidserve.cues.handcrafted.gog import gog
from reidserve.cues.handcrafted.hog import hog
from reidserve.cues.handcrafted.lomo import lomo
from reidserve.cues.handcrafted.scncd import region_descriptors, scncd
from reidserve.cues.handcrafted.siltp import siltp
from reidserve.imaging import colour
from reidserve.imaging.cell_hog import cell_hog
from tests import crops

FIXED_SIZE = {
    "hsv_joint": lambda x: joint_histograms(colour.hsv(x)).toarray(),
    "lab_joint": lambda x: joint_histograms(colour.lab(x)).toarray(),
    "hsv_marginal": lambda x: marginal_histograms(colour.hsv(x)),
    "lab_marginal": lambda x: marginal_histograms(colour.lab(x)),
    "hog": hog,
    "siltp": siltp,
    "gog": lambda x: np.hstack(list(gog(x).values())),
    "lomo": lambda x: np.hstack(list(lomo(x).values())),
    "scncd": lambda x: np.hstack(region_descriptors(scncd(x, np.ones(x.shape[:3], np.float32)))),
}
ALL = FIXED_SIZE | {"elf16": elf16, "cell_hog": cell_hog}


@pytest.mark.parametrize("name", ALL)
def test_extreme_crops_give_finite_numbers(name):
    found = ALL[name](crops.extreme())
    assert found.dtype == np.float32
    assert np.isfinite(found).all()


@pytest.mark.parametrize("name", ALL)
def test_a_descriptor_does_not_depend_on_its_batch(name):
    images = np.concatenate([crops.varied(), crops.extreme(), crops.figures(3)])
    alone = np.concatenate([ALL[name](image[None]) for image in images])
    assert np.array_equal(ALL[name](images), alone)


@pytest.mark.parametrize("name", FIXED_SIZE)
def test_another_size_is_refused(name):
    with pytest.raises(ValueError, match="128 high and 48 wide"):
        FIXED_SIZE[name](np.zeros((1, 64, 48, 3), np.uint8))
