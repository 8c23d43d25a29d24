"""The polynomial feature maps of the training pairs (paper 3.1), without building them.

Pair i has the map Φ_i = Σ_j M_ij·φ(a_i, b_j): its own match less a weighted mean of other people,
so each row of the contrast M sums to zero. With c = M·b, and block by block,

    Φ_B,i = a_i·c_iᵀ + c_i·a_iᵀ
    Φ_M,i = Σ_j M_ij·b_j·b_jᵀ − Φ_B,i

Everything that the learner needs then follows from matrices of N×N and N×d, where the maps
themselves would be N×2d² for each block.
"""

import numpy as np

from reidserve.arrays import Floats

MAHALANOBIS, BILINEAR = 0, 1
"""Places along the first axis of W, which is (2, blocks, d, d)."""


class FeatureMaps:
    """The maps of pairs `left` and `right`, (pairs, blocks, d), with a weight for each block."""

    def __init__(self, left: Floats, right: Floats, contrast: Floats, weights: Floats) -> None:
        root = np.sqrt(weights)[:, None, None]
        self._a = np.ascontiguousarray(left.transpose(1, 0, 2) * root)
        self._b = np.ascontiguousarray(right.transpose(1, 0, 2) * root)
        self._c = contrast @ self._b
        self._contrast = contrast
        self._squares = self._b.mT @ self._b
        self._total = self._sum(np.ones(len(contrast), np.float32))

    def gram(self) -> Floats:
        """⟨Φ_i, Φ_j⟩, (pairs, pairs)."""
        contrast = self._contrast
        bilinear, mixed, squares = np.zeros((3, *contrast.shape), np.float32)
        for a, b, c in zip(self._a, self._b, self._c, strict=True):
            across = a @ c.T
            bilinear += (a @ a.T) * (c @ c.T) + across * across.T
            mixed += (a @ b.T) * (c @ b.T)
            squares += np.square(b @ b.T)
        half = (contrast @ squares / 2 - 2 * mixed) @ contrast.T
        return np.asarray(4 * bilinear + half + half.T, np.float32)

    def inner(self, w: Floats) -> Floats:
        """⟨Φ_i, W⟩ for symmetric W, (pairs,)."""
        across = np.vecdot(self._a @ (w[BILINEAR] - w[MAHALANOBIS]), self._c).sum(axis=0)
        own = np.vecdot(self._b @ w[MAHALANOBIS], self._b).sum(axis=0)
        return np.asarray(2 * across + self._contrast @ own, np.float32)

    def combine(self, alpha: Floats) -> Floats:
        """Σ_i α_i·Φ_i, shaped like W. Most α_i lie on one bound, and only the others cost time."""
        usual = np.median(alpha)
        total = usual * self._total
        return total + self._sum(alpha - usual) if np.ptp(alpha) else total

    def _sum(self, alpha: Floats) -> Floats:
        half = _outer_sum(self._a, self._c, alpha)
        bilinear, shares = half + half.mT, alpha @ self._contrast
        usual = np.median(shares)
        own = usual * self._squares + _outer_sum(self._b, self._b, shares - usual)
        return np.stack([own - bilinear, bilinear])


def _outer_sum(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Σ_i weights_i·left_i·right_iᵀ in each block."""
    used = np.flatnonzero(weights)
    return np.asarray((left.take(used, 1) * weights[used, None]).mT @ right.take(used, 1))
