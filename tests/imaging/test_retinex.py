import numpy as np
from numpy.testing import assert_allclose

from reidserve.imaging.retinex import retinex
from tests import crops
from tests.oracles import lomo as oracle


def test_agrees_with_its_twin():
    images = np.concatenate([crops.varied(), crops.extreme()])
    assert_allclose(retinex(images), [oracle.retinex(image) for image in images], atol=0.51)


def test_the_strength_and_colour_of_the_light_do_not_matter():
    dim = crops.figures(1) // 4
    lit = ((dim + 1) * np.array([4, 3, 2]) - 1).astype(np.uint8)
    assert_allclose(retinex(lit).astype(int), retinex(dim), atol=1)
