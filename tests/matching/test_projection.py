import os
import subprocess
import sys

import numpy as np
import pytest

from reidserve.matching.projection import project
from reidserve.matching.reduction import unit

EVERY_HALF = """
import numpy as np
from reidserve.matching.projection import project

halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
halves = halves[np.isfinite(halves)][None]
assert np.array_equal(project(np.ones((1, 1), np.float32), 1, halves), halves)
"""


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5000, 7), (8, 2048, 100), (2, 9, 0), (0, 9, 4)])
def test_is_the_matrix_product_and_the_same_for_a_row_alone(shape):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal(shape[:2], np.float32)
    rows[1:2] = 0
    projection = rng.standard_normal(shape[1:]).astype(np.float16)
    found = project(rows, 0.5, projection)
    np.testing.assert_allclose(found, 0.5 * unit(rows) @ projection.astype(float), atol=1e-5)
    np.testing.assert_allclose(found[-1:], project(rows[-1:], 0.5, projection), atol=1e-6)


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["own", "plain"])
def test_every_half_is_read_exactly_on_any_processor(processor):
    subprocess.run([sys.executable, "-c", EVERY_HALF], env=os.environ | processor, check=True)


def test_rows_of_another_length_are_refused():
    with pytest.raises(ValueError, match="rows of 4 numbers, got 3"):
        project(np.ones((1, 3), np.float32), 1, np.ones((4, 2), np.float16))
