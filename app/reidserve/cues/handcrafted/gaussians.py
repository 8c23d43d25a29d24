"""Gaussians as vectors, by GOG's log-Euclidean embedding (Matsukawa et al., 2016).

A Gaussian in d dimensions becomes the matrix logarithm of det(Σ)^(−1/(d+1))·P, where
P = [[Σ + μμᵀ, μ], [μᵀ, 1]].

P is never formed. With Σ = LLᵀ it equals GGᵀ for G = [[μ, L], [1, 0]]. One-sided Jacobi rotations
make G's columns g orthogonal without changing GGᵀ, and then log P = Σ log(‖g‖²)·ggᵀ/‖g‖². G's
condition number is the square root of P's, so float32 is enough where forming Σ + μμᵀ would round
the small eigenvalues away. Arrays end in an axis of 32 Gaussians that are embedded together.
"""

import math

import numba
import numpy as np

from reidserve.arrays import Floats
from reidserve.cues.handcrafted.lanes import (
    LANES,
    any_greater,
    copysign,
    load,
    log,
    maximum,
    splat,
    sqrt,
    store,
)

RIDGE = 1e-3
"""The share of its trace that a covariance gains on its diagonal."""

_TOLERANCE = 2e-5
"""Columns count as orthogonal when their cosine is below this."""

_MAX_SWEEPS = 30
"""Far more than convergence, which is quadratic, ever takes."""


@numba.njit(cache=True, nogil=True)
def embedded_size(dimensions: int) -> int:
    """The length of the vector that stands for a Gaussian."""
    return (dimensions + 1) * (dimensions + 2) // 2


@numba.njit(cache=True, nogil=True)
def _factorise(mean: Floats, covariance: Floats, least_trace: float, columns: Floats) -> None:
    """Write G into `columns`, indexed (column, row, lane)."""
    dimensions = len(mean)
    trace = splat(0)
    for row in range(dimensions):
        trace += load(covariance, (row, row))
        store(columns, (0, row), load(mean, (row,)))
    store(columns, (0, dimensions), splat(1))
    ridge = RIDGE * maximum(trace, least_trace)

    for column in range(dimensions):
        for row in range(dimensions + 1):
            store(columns, (column + 1, row), splat(0))
        scale = splat(0)
        for row in range(column, dimensions):
            rest = load(covariance, (row, column))
            for earlier in range(1, column + 1):
                rest -= load(columns, (earlier, row)) * load(columns, (earlier, column))
            if row == column:
                rest += ridge
                scale = 1 / sqrt(rest)
            store(columns, (column + 1, row), rest * scale)


@numba.njit(cache=True, nogil=True)
def _orthogonalise(columns: Floats) -> None:
    """Rotate pairs of columns, in place, until every lane's columns are orthogonal."""
    size = len(columns)
    for _ in range(_MAX_SWEEPS):
        rotated = False
        # Pairs with one sum share no column, so the processor can overlap their rotations.
        for index_sum in range(1, 2 * size - 2):
            for first in range(max(0, index_sum - size + 1), (index_sum + 1) // 2):
                second = index_sum - first
                first_square = second_square = product = splat(0)
                for row in range(size):
                    a, b = load(columns, (first, row)), load(columns, (second, row))
                    first_square += a * a
                    second_square += b * b
                    product += a * b
                if not any_greater(product * product, _TOLERANCE**2 * first_square * second_square):
                    continue
                rotated = True
                # The smaller angle has tangent product / run. The 1e-15 makes 0 / 0 no rotation.
                gap = 0.5 * (second_square - first_square)
                run = gap + copysign(sqrt(gap * gap + product * product) + 1e-15, gap)
                scale = copysign(1 / sqrt(run * run + product * product), gap)
                cosine, sine = run * scale, product * scale
                for row in range(size):
                    a, b = load(columns, (first, row)), load(columns, (second, row))
                    store(columns, (first, row), cosine * a - sine * b)
                    store(columns, (second, row), sine * a + cosine * b)
        if not rotated:
            return


@numba.njit(cache=True, nogil=True)
def _logarithm(columns: Floats, weights: Floats, vector: Floats) -> None:
    """Write the upper triangle of log(GGᵀ), scaled to determinant 1, given orthogonal columns."""
    size = len(columns)
    log_determinant = splat(0)
    for column in range(size):
        eigenvalue = splat(0)
        for row in range(size):
            eigenvalue += load(columns, (column, row)) * load(columns, (column, row))
        log_eigenvalue = log(eigenvalue)
        log_determinant += log_eigenvalue
        store(weights, (column,), log_eigenvalue / eigenvalue)

    entry = 0
    for i in range(size):
        for j in range(i, size):
            value = splat(0)
            for column in range(size):
                outer = load(columns, (column, i)) * load(columns, (column, j))
                value += load(weights, (column,)) * outer
            value = value - log_determinant / size if i == j else value * math.sqrt(2)
            store(vector, (entry,), value)
            entry += 1


@numba.njit(cache=True, nogil=True)
def embed(means: Floats, covariances: Floats, least_trace: float) -> Floats:
    """Embed groups of 32 Gaussians.

    Args:
        means: (groups, d, 32).
        covariances: (groups, d, d, 32), of which only the lower triangle is read.
        least_trace: Each covariance first gains 0.001·max(trace, least_trace)·I. Must be positive.

    Returns:
        (groups, (d + 1)(d + 2)/2, 32): each logarithm's upper triangle, row by row, with the
        off-diagonal entries times √2 so that Euclidean distance is the Frobenius distance.
    """
    groups, dimensions, _ = means.shape
    vectors = np.empty((groups, embedded_size(dimensions), LANES), np.float32)
    columns = np.empty((dimensions + 1, dimensions + 1, LANES), np.float32)
    weights = np.empty((dimensions + 1, LANES), np.float32)
    for group in range(groups):
        _factorise(means[group], covariances[group], least_trace, columns)
        _orthogonalise(columns)
        _logarithm(columns, weights, vectors[group])
    return vectors
