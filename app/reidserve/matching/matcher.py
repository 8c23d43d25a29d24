"""A whole model, as the service and the evaluation both use it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reidserve.arrays import Doubles, Floats, Halves, Pixels
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import Features
from reidserve.cues.networks.definition import NetWeights
from reidserve.cues.provenance import identity_text, provenance
from reidserve.halves import narrow, widen
from reidserve.matching.calibration import Calibration
from reidserve.matching.ranking.prefilter import Prefilter
from reidserve.matching.ranking.ranker import Aggregation, Ranker, Ranking, best_first
from reidserve.matching.ranking.similarity import flat
from reidserve.matching.reduction import Reduction

SHORTLIST = 256
SMALL_GALLERY = 2 * SHORTLIST
"""Up to this many candidates are all scored exactly."""


@dataclass(frozen=True)
class Matcher:
    """Describes crops as stored vectors, (images, dimension), and ranks those for a probe.

    A probe is one or more shots of one person.
    """

    reduction: Reduction
    ranker: Ranker
    prefilter: Prefilter
    calibration: Calibration | None = None
    tuned: NetWeights | None = None
    """The model's own network, where it was fine-tuned."""

    def with_ranker(self, ranker: Ranker) -> "Matcher":
        """The same model with another ranker on the same reduction."""
        similarity = ranker.mean_similarity(self.reduction.shape)
        return replace(
            self, ranker=ranker, prefilter=replace(self.prefilter, similarity=similarity)
        )

    def with_aggregation(self, aggregation: Aggregation) -> "Matcher":
        """The same model with other shares for the stages of post-ranking."""
        return self.with_ranker(replace(self.ranker, aggregation=aggregation))

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The versions of the model's cues, and the hashes and terms of their weights."""
        return provenance(self.reduction.descriptors)

    @cached_property
    def reduction_id(self) -> str:
        """Equal for two models exactly when they describe an image as the same vector."""
        digest = hashlib.sha256(identity_text(self.reduction.descriptors).encode())
        for fitted in self.reduction.blocks:
            for array in (*(widen(narrow(each)) for each in fitted.projections), fitted.offset):
                digest.update(np.ascontiguousarray(array).data)
        for tensor in self.tuned.tensors.values() if self.tuned else ():
            digest.update(tensor.tobytes())
        return digest.hexdigest()[:32]

    @property
    def dimension(self) -> int:
        return int(np.prod(self.reduction.shape))

    @property
    def index_dimension(self) -> int:
        return self.prefilter.dimension

    @property
    def shortlist(self) -> int:
        """How many candidates the index hands over for exact scoring.

        A model without post-ranking needs no context for its first results, and so takes fewer.
        """
        return SHORTLIST // 2 if self.ranker.aggregation.is_plain else SHORTLIST

    def describe(self, crops: Iterable[Pixels], extractor: Extractor) -> Halves:
        """The vectors to store for these crops, (crops, dimension)."""
        own = extractor.tuned(self.tuned) if self.tuned else extractor
        batches = own.batches(crops, self.reduction.descriptors)
        empty = np.empty((0, self.dimension), np.float16)
        return np.concatenate([empty, *(self.reduce(features) for features in batches)])

    def reduce(self, features: Features) -> Halves:
        """The vectors to store for images whose raw descriptors are at hand."""
        return narrow(flat(self.reduction.transform(features)))

    def blocks(self, vectors: Halves) -> Floats:
        """Stored vectors as (images, blocks, components)."""
        return widen(vectors).reshape(len(vectors), *self.reduction.shape)

    def probe(self, shots: Halves) -> Floats:
        """Several shots as one probe, (blocks, components), which ranks as their mean score."""
        return np.asarray(self.blocks(shots).mean(axis=0))

    def index_vectors(self, vectors: Halves, terms: Floats | None = None) -> Floats:
        """What an inner-product index holds for these images, (images, index dimension)."""
        blocks = self.blocks(vectors)
        terms = self.ranker.terms(blocks) if terms is None else terms
        return self.prefilter.index_vectors(blocks, terms @ self.ranker.mean_weights)

    def index_query(self, shots: Halves) -> Floats:
        """The vector to search that index with for a probe, (index dimension,)."""
        return self.prefilter.query(self.probe(shots))

    @property
    def term_count(self) -> int:
        return len(self.ranker.used)

    def terms(self, vectors: Halves) -> Floats:
        """The parts of these images' scores that no probe changes, (images, term count).

        They belong to this model. The methods below are quicker when they are given them.
        """
        return self.ranker.terms(self.blocks(vectors))

    def pair_scores(
        self, probes: Halves, candidates: Halves, terms: Floats | None = None
    ) -> Doubles:
        """The score of every probe with every candidate, (probes, candidates)."""
        bound = self.ranker.bind(self.blocks(candidates), terms)
        return bound.scores(self.blocks(probes)).astype(np.float64)

    def scores(self, shots: Halves, candidates: Halves, terms: Floats | None = None) -> Doubles:
        """Each candidate's own score: its mean over the probe's shots."""
        return np.asarray(self.pair_scores(shots, candidates, terms).mean(axis=0))

    def rank(
        self,
        shots: Halves,
        candidates: Halves,
        tail: Halves | None = None,
        terms: Floats | None = None,
    ) -> Ranking:
        """Order the candidates, with ties in their given order.

        `tail` holds further images from beyond the shortlist. They are numbered after the
        candidates and follow them by score, so they never change the first results. `terms` are
        those of the candidates, and then of the tail.
        """
        near, far = (None, None) if terms is None else np.split(terms, [len(candidates)])
        bound = self.ranker.bind(self.blocks(candidates), near)
        ranking = bound.rank(self.probe(shots))
        order, scores = ranking.order, ranking.scores
        if len(shots) > 1:
            scores = bound.scores(self.blocks(shots)).mean(axis=0, dtype=np.float64)[order]
        if tail is not None:
            further = self.scores(shots, tail, far)
            order = np.concatenate([order, len(candidates) + best_first(further)])
            scores = np.concatenate([scores, np.sort(further)[::-1]])
        return Ranking(order, scores)
