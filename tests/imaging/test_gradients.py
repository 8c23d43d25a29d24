import numpy as np
import pytest
from numpy.testing import assert_allclose

from reidserve.imaging.gradients import gradients


def ramp(down, right):
    y, x = np.indices((5, 5))
    return (100 + down * y + right * x).astype(np.uint8)[None, ..., None].repeat(3, axis=-1)


@pytest.mark.parametrize(
    ("down", "right", "turns"),
    [(0, 0, 0), (0, 3, 0), (3, 0, 0.25), (-3, 0, -0.25), (0, -3, 0.5), (2, 2, 0.125)],
)
def test_a_ramp_has_its_slope_and_direction(down, right, turns):
    magnitude, direction = gradients(ramp(down, right))
    assert_allclose(magnitude[0, 1:-1, 1:-1], 2 * np.hypot(down, right), rtol=1e-6)
    assert_allclose(direction[0, 1:-1, 1:-1], turns, atol=1e-6)


def test_edges_are_repeated():
    magnitude, _ = gradients(ramp(0, 3))
    assert magnitude[0, 0].tolist() == [3, 6, 6, 6, 3]
