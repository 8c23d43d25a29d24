"""Learning the similarity by ADMM, as in Chen et al. (2016), on which the paper builds.

The objective is mean(max(0, 1 − ⟨Φ_i, W⟩)) + λ·Σ‖W‖₂,₁ with every W_M negative semidefinite.
Three copies of W each take care of one of those, and are driven to agree.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import linalg

from reidserve.arrays import Doubles, Floats, Ints
from reidserve.matching.learning.feature_maps import BILINEAR, MAHALANOBIS, FeatureMaps
from reidserve.matching.ranking.similarity import Similarity

_MOST_DRIFT = 0.01
"""The share of W_M that may lie off the diagonal of an earlier round's eigenvectors."""


@dataclass(frozen=True)
class Learner:
    """The learner's settings. Chen et al.'s λ = 3e-4 and ρ = 2e-3 shrink too hard here."""

    sparsity: float = 1e-4
    """λ."""
    penalty: float = 8e-3
    """ρ."""
    rounds: int = 10

    def fit(self, left: Floats, right: Floats, people: Ints, weights: Floats) -> Similarity:
        """Learn from matching pairs, (pairs, blocks, d) each, of at least two people."""
        others = people[:, None] != people
        contrast = np.eye(len(people)) - others / others.sum(axis=1, keepdims=True)
        share = (weights / len(weights)).astype(np.float32)
        maps = FeatureMaps(left, right, contrast.astype(np.float32), share)
        w = (
            self._solve(maps, (2, len(weights), left.shape[2], left.shape[2]))
            * share[:, None, None]
        )
        return Similarity(cross=2 * (w[BILINEAR] - w[MAHALANOBIS]), own=w[MAHALANOBIS])

    def _solve(self, maps: FeatureMaps, shape: tuple[int, ...]) -> Floats:
        gram = maps.gram()
        alpha = np.zeros(len(gram))
        agreed, hinge_dual, sparse_dual = np.zeros((3, *shape), np.float32)
        axes = None
        for _ in range(self.rounds):
            start = agreed - hinge_dual
            _box_quadratic(gram, self.penalty * (maps.inner(start) - 1), 1 / len(gram), alpha)
            # Each dual briefly holds its copy of W as well, which is what the next step averages.
            hinge_dual = agreed + maps.combine((alpha / self.penalty).astype(np.float32))
            sparse_dual += _shrink_rows(agreed - sparse_dual, self.sparsity / self.penalty)
            agreed = (hinge_dual + sparse_dual) / 2
            agreed[MAHALANOBIS], axes = _negative_part(agreed[MAHALANOBIS], axes)
            hinge_dual -= agreed
            sparse_dual -= agreed
        return np.asarray(agreed, np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _box_quadratic(gram: Floats, linear: Floats, upper: float, alpha: Doubles) -> None:
    """Minimise ½αᵀHα + linearᵀα over 0 ≤ α ≤ upper by coordinate descent, starting at `alpha`."""
    size = len(alpha)
    gradient = linear.astype(np.float64)
    for i in range(size):
        for j in range(size):
            gradient[j] += alpha[i] * gram[i, j]
    for _ in range(200):
        largest = 0.0
        for i in range(size):
            step = min(max(alpha[i] - gradient[i] / max(gram[i, i], 1e-12), 0.0), upper) - alpha[i]
            if step != 0:
                alpha[i] += step
                largest = max(largest, abs(step))
                for j in range(size):
                    gradient[j] += step * gram[i, j]
        if largest < 1e-5 * upper:
            break


def _shrink_rows(w: Floats, threshold: float) -> Floats:
    """The proximal step of the ℓ₂,₁ norm on symmetric matrices, symmetrised again."""
    lengths = np.sqrt(np.vecdot(w, w))
    half = np.maximum(0, 1 - threshold / np.maximum(lengths, 1e-12)) / 2
    return np.asarray(w * (half[..., :, None] + half[..., None, :]), np.float32)


def _negative_part(matrices: Floats, axes: Floats | None) -> tuple[Floats, Floats]:
    """The nearest negative semidefinite matrices, and the eigenvectors that gave them.

    While an earlier round's `axes` nearly diagonalise them, the projection's derivative there
    (Daleckii and Krein's formula) spares a decomposition.
    """
    if axes is not None:
        turned = axes.mT @ matrices @ axes
        values = np.linalg.diagonal(turned)
        if np.vdot(values, values) > (1 - _MOST_DRIFT**2) * np.vdot(turned, turned):
            below, size = np.maximum(-values, 0), np.abs(values) + 1e-12
            turned *= (below[:, None] + below[..., None]) / (size[:, None] + size[..., None])
            return axes @ turned @ axes.mT, axes
    values, axes = linalg.eigh(matrices, lower=False, driver="evd")
    return (axes * np.minimum(values, 0)[:, None]) @ axes.mT, axes
