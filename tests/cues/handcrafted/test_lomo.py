import numpy as np
from numpy.testing import assert_allclose

from reidserve.cues.handcrafted.lomo import lomo
from reidserve.imaging.retinex import retinex
from tests import crops
from tests.oracles import lomo as oracle


def test_agrees_with_its_twin():
    images = crops.varied()
    found = lomo(images)
    assert sum(rows.shape[1] for rows in found.values()) == 26_960
    for index, enhanced in enumerate(retinex(images)):
        for part, expected in oracle.lomo(images[index], enhanced).items():
            assert_allclose(found[part][index], expected, rtol=1e-6)


def test_the_finest_texture_ignores_a_sideways_move_but_not_a_vertical_one():
    images = crops.flat(100, 100, 100)
    images[0, 40:44, 15:19] = images[1, 40:44, 25:29] = images[2, 60:64, 15:19] = 255
    first, sideways, lower = lomo(images)["siltp3"][:, : 24 * 81]
    assert np.array_equal(first, sideways)
    assert not np.array_equal(first, lower)
