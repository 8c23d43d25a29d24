"""The spatially constrained polynomial similarity (paper 3.1 and 3.2).

Summed over blocks, Eq. 2 is

    s(a, b) = aᵀ·2(W_B − W_M)·b + aᵀW_M·a + bᵀW_M·b

which is an inner product plus one number for each image. Block weights are folded into W.
"""

from dataclasses import dataclass

import numpy as np

from reidserve.arrays import Floats


def by_block(vectors: Floats, matrices: Floats) -> Floats:
    """Multiply each block of (images, blocks, d) by its own matrix of (blocks, d, d)."""
    product = np.empty(vectors.shape, np.float32)
    np.matmul(vectors.transpose(1, 0, 2), matrices, out=product.transpose(1, 0, 2))
    return product


def flat(vectors: Floats) -> Floats:
    """Join the blocks: (images, blocks, d) to (images, blocks × d)."""
    return vectors.reshape(len(vectors), vectors.shape[1] * vectors.shape[2])


@dataclass(frozen=True)
class Similarity:
    """A learned score between vectors of shape (images, blocks, d). Higher is more alike."""

    cross: Floats
    """2(W_B − W_M), (blocks, d, d)."""
    own: Floats
    """W_M, (blocks, d, d)."""

    @staticmethod
    def cosine(blocks: int, dimension: int) -> "Similarity":
        """The mean cosine of unit blocks, which needs no training."""
        cross = np.tile(np.eye(dimension) / blocks, (blocks, 1, 1)).astype(np.float32)
        return Similarity(cross, np.zeros_like(cross))

    def times(self, factor: float) -> "Similarity":
        return Similarity(self.cross * factor, self.own * factor)

    def plus(self, constant: float) -> "Similarity":
        """The score with a constant added, which unit blocks let it fold into W_M."""
        blocks, dimension, _ = self.own.shape
        identity = np.eye(dimension, dtype=np.float32)
        return Similarity(self.cross, self.own + identity * np.float32(constant / (2 * blocks)))

    def against_hubs(self, strength: float) -> "Similarity":
        """Lower the scores of images that come first for many strangers.

        Theirs spread most. Over whitened probes, the spread of b's scores is bᵀ·cross²·b, so it
        folds into W_M: a search costs no more, and no training image's vector is kept.
        """
        spread = self.cross @ self.cross
        factor = strength * np.linalg.norm(self.cross) / (np.linalg.norm(spread) + 1e-30)
        return Similarity(self.cross, self.own - np.float32(factor) * spread)

    def padded(self, dimension: int) -> "Similarity":
        """The same score, for vectors whose blocks are filled up with zeros to `dimension`."""
        more = (0, dimension - self.cross.shape[1])
        return Similarity(*(np.pad(each, ((0, 0), more, more)) for each in (self.cross, self.own)))

    def queries(self, vectors: Floats) -> Floats:
        """The left side of the inner product, (images, blocks × d)."""
        return flat(by_block(vectors, self.cross))

    def terms(self, vectors: Floats) -> Floats:
        """The number that each image adds to all its scores."""
        return np.asarray(np.vecdot(flat(by_block(vectors, self.own)), flat(vectors)))

    def scores(self, probes: Floats, gallery: Floats) -> Floats:
        """Every probe against every gallery image, (probes, gallery)."""
        return Scorer.of(self, gallery).scores(probes)


@dataclass(frozen=True)
class Scorer:
    """A similarity bound to a set of candidates, whose own terms are worked out once."""

    similarity: Similarity
    vectors: Floats
    """With their blocks joined."""
    terms: Floats

    @staticmethod
    def of(similarity: Similarity, vectors: Floats) -> "Scorer":
        return Scorer(similarity, flat(vectors), similarity.terms(vectors))

    def scores(self, probes: Floats) -> Floats:
        """(probes, candidates)."""
        products = self.similarity.queries(probes) @ self.vectors.T
        return products + self.terms + self.similarity.terms(probes)[:, None]
