"""A low-rank copy of the learned score, for an inner-product index to pick a shortlist with."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from reidserve.arrays import Floats
from reidserve.matching.ranking.similarity import Similarity, flat

DIMENSION = 256
"""The length of an index vector: the score's main directions, and the image's own term."""


@dataclass(frozen=True)
class Prefilter:
    """Vectors whose inner product is near the score, less a number that is fixed for a probe."""

    similarity: Similarity
    basis: Floats
    """Orthonormal columns, (blocks × components, at most DIMENSION − 1)."""

    @classmethod
    def fit(cls, similarity: Similarity, vectors: Floats) -> Self:
        """Keep the directions in which the queries of `vectors` vary most.

        Weaker random queries are added, so that a small training set still fills the basis.
        """
        noise = np.random.default_rng(0).standard_normal((2 * DIMENSION, *vectors.shape[1:]))
        sample = np.concatenate([vectors, 0.3 * vectors.std() * noise], dtype=np.float32)
        queries = similarity.queries(sample)
        images, wanted = len(queries), min(DIMENSION - 1, queries.shape[1])
        axes = linalg.eigh(queries @ queries.T, subset_by_index=(images - wanted, images - 1))[1]
        basis = linalg.qr(queries.T @ axes[:, ::-1], mode="economic")[0]
        return cls(similarity, np.ascontiguousarray(basis))

    @property
    def dimension(self) -> int:
        return int(self.basis.shape[1]) + 1

    def index_vectors(self, gallery: Floats, terms: Floats) -> Floats:
        """What the index holds for images with these own terms, (images, dimension)."""
        return np.column_stack([flat(gallery) @ self.basis, terms])

    def query(self, probe: Floats) -> Floats:
        """What the index is asked, (dimension,)."""
        return np.append(self.similarity.queries(probe[None]) @ self.basis, np.float32(1))
