"""Taking out of a score what two crops owe to being poor in the same way.

Two strangers who are both grey, dark or tiny score as high as one person does in two good crops.
So a model is shown crops that were spoilt on purpose. It learns how far each degradation lifts
strangers' scores, and to read from a stored vector how much of each degradation an image has.
"""

from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from reidserve.arrays import Floats
from reidserve.matching.ranking.similarity import Similarity, flat

_RIDGE = 0.2
"""The regression's penalty, as a share of a vector's squared length."""

_DOUBTFUL, _CERTAIN = 2.0, 3.5
"""A degradation counts not at all, and in full, at these multiples of good crops' spread."""

_MAYBE_POOR, _SURELY_POOR = 3.0, 4.5
"""Likewise for calling one image poor. They are higher, since no second image has to agree."""

_LIFT_FACTOR, _LIFT_MARGIN = 0.85, 0.7
"""They allow for degradations that resemble a known one only in part."""

_FIXED_SCORE, _LEAST_SPREAD = 9.0, 0.6
"""A degradation draws strangers' scores towards this one, which also narrows their spread."""


@dataclass(frozen=True)
class Compensation:
    """Vectors are (images, blocks, components), and scores are standardised as a ranker's are."""

    weights: Floats
    """From a vector to its level of each degradation, (blocks × components, degradations).

    The product of two images' levels is the lift that they give each other.
    """
    spreads: Floats
    """The root mean square of each level in good crops, (degradations,)."""

    @classmethod
    def fit(cls, similarity: Similarity, good: Floats, spoilt: Floats) -> Self:
        """`spoilt` is (degradations, crops, blocks, components), and shows different people."""
        kinds, each = spoilt.shape[:2]
        spoilt = spoilt.reshape(kinds * each, *good.shape[1:])
        # Where the good crops are unlike the model's own, what they share is no degradation.
        common = good.mean(axis=0) / np.linalg.norm(good.mean(axis=0))
        own = spoilt - np.multiply.outer(flat(spoilt) @ common.ravel(), common)
        products = similarity.queries(own) @ flat(own).T
        np.fill_diagonal(products, 0)
        pairs = each * each - each * np.eye(kinds)
        lifts = products.reshape(kinds, each, kinds, each).sum(axis=(1, 3)) / pairs
        levels = lifts / np.sqrt(lifts.diagonal().clip(0.1))

        # Ridge regression in its dual form, which also gives each crop's leave-one-out prediction.
        vectors = flat(np.concatenate([good, spoilt])).astype(np.float64)
        targets = np.concatenate([np.zeros((len(good), kinds)), levels.repeat(each, axis=0)])
        gram = vectors @ vectors.T
        inverse = np.linalg.inv(gram + _RIDGE * gram.diagonal().mean() * np.eye(len(gram)))
        duals = inverse @ targets
        unseen = targets - duals / inverse.diagonal()[:, None]
        # The penalty shrinks predictions. This restores their size, for crops that were not seen.
        gain = np.sum(targets**2) / max(np.sum(targets * unseen), np.sum(targets**2) / 3, 1e-12)
        spreads = gain * np.sqrt(np.mean(unseen[: len(good)] ** 2, axis=0)) + 1e-6
        return cls((gain * vectors.T @ duals).astype(np.float32), spreads.astype(np.float32))

    def levels(self, vectors: Floats) -> Floats:
        """How much of each degradation the images have, (images, degradations)."""
        return flat(vectors) @ self.weights

    def poorness(self, shots: Floats) -> float:
        """How surely a probe's shots have any degradation, from 0 to 1."""
        strongest = np.max(self.levels(shots).mean(axis=0) / self.spreads)
        return float(np.interp(strongest, (_MAYBE_POOR, _SURELY_POOR), (0, 1)))

    def lifts(self, probes: Floats, gallery: Floats) -> Floats:
        """The most that one shared degradation adds to each score, (probes, gallery)."""
        levels = self.levels(probes)
        # A good probe has few degradations or none, and the gallery is read only for those.
        kinds = np.flatnonzero((levels > _DOUBTFUL * self.spreads).any(axis=0))
        others = self.weights.T[kinds] @ flat(gallery).T
        return np.asarray(_lifts(levels[:, kinds].copy(), others, self.spreads[kinds]))

    def lifts_among(self, vectors: Floats) -> Floats:
        """`lifts` among some images, for the degradations of the first, (images, images)."""
        kinds = np.flatnonzero(self.levels(vectors[:1])[0] > _DOUBTFUL * self.spreads)
        levels = self.weights.T[kinds] @ flat(vectors).T
        return np.asarray(_lifts(levels.T.copy(), levels, self.spreads[kinds]))


@numba.njit(cache=True, nogil=True)
def _lifts(probe_levels: Floats, gallery_levels: Floats, spreads: Floats) -> Floats:
    """From levels of shapes (probes, degradations) and (degradations, gallery)."""
    lifts = np.zeros((len(probe_levels), gallery_levels.shape[1]), np.float32)
    for probe, levels in enumerate(probe_levels):
        for kind in np.flatnonzero(levels > _DOUBTFUL * spreads):
            for image, level in enumerate(gallery_levels[kind]):
                shared = min(levels[kind], level) / spreads[kind]
                certainty = min(max((shared - _DOUBTFUL) / (_CERTAIN - _DOUBTFUL), 0), 1)
                lift = certainty * (_LIFT_FACTOR * levels[kind] * level + _LIFT_MARGIN)
                lifts[probe, image] = max(lifts[probe, image], lift)
    return lifts


def compensated(scores: Floats, lifts: Floats) -> Floats:
    """The scores that strangers would reach as rarely without these lifts."""
    if not lifts.any():
        return scores
    return np.asarray((scores - lifts) / np.maximum(1 - lifts / _FIXED_SCORE, _LEAST_SPREAD))
