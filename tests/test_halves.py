import numpy as np
import pytest

from reidserve.halves import narrow, widen

FINITE = (every := np.arange(2**16, dtype=np.uint16).view(np.float16))[np.isfinite(every)]


def test_every_half_widens_to_the_bits_that_numpy_gives():
    assert widen(FINITE).tobytes() == FINITE.astype(np.float32).tobytes()


def test_narrowing_rounds_as_numpy_does_even_at_ties():
    ordered = np.sort(FINITE).astype(np.float32)
    ties = (ordered[1:] + ordered[:-1]) / 2
    numbers = np.stack([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    assert narrow(numbers).tobytes() == numbers.astype(np.float16).tobytes()


@pytest.mark.parametrize("shape", [(), (0, 7), (1,), (4, 1), (5,), (3, 2), (2, 3, 600)])
def test_any_shape_and_layout_is_kept(shape):
    numbers = np.asarray(np.random.default_rng(0).normal(size=shape), np.float32).T
    halves = numbers.astype(np.float16)
    np.testing.assert_array_equal(narrow(numbers), halves, strict=True)
    np.testing.assert_array_equal(widen(halves), halves.astype(np.float32), strict=True)
