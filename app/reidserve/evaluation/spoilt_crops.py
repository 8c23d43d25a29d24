"""Spoilt crops that are described once, and serve every split in which their people train."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reidserve.arrays import Ints, Pixels
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import Features, concatenate, select
from reidserve.imaging.degradations import DEGRADATIONS
from reidserve.imaging.geometry import resize
from reidserve.matching.learning.poor_crops import (
    CROPS_A_DEGRADATION,
    GOOD_CROPS,
    with_compensation,
)
from reidserve.matching.learning.sample import Sample, reduce_rows
from reidserve.matching.matcher import Matcher
from reidserve.matching.ranking.compensation import Compensation


@dataclass(frozen=True)
class SpoiltCrops:
    """Describing new spoilt crops for each split would take longer than the rest of its training.

    So each degradation has a fixed queue of images, and takes the first of them that train.
    """

    sample: Sample
    crops: Sequence[Pixels]
    extractor: Extractor
    _described: dict[tuple[int, int], Features] = field(default_factory=dict, init=False)
    """By the degradation's number and the sample's row."""

    def compensate(self, matcher: Matcher, rows: Ints) -> Matcher:
        """As `with_compensation`, for a model that was trained on these rows of the sample."""
        if matcher.calibration is None or len(rows) < GOOD_CROPS:
            return with_compensation(matcher, self.crops, self.sample.images[rows], self.extractor)
        shuffled = np.random.default_rng(0).permutation(len(self.sample.images))
        queues = (
            np.roll(shuffled, -kind * len(shuffled) // len(DEGRADATIONS))
            for kind in range(len(DEGRADATIONS))
        )
        wanted = [
            (kind, row)
            for kind, queue in enumerate(queues)
            for row in queue[np.isin(queue, rows)][:CROPS_A_DEGRADATION].tolist()
        ]
        self._describe([key for key in wanted if key not in self._described])
        spoilt = matcher.reduction.transform(concatenate([self._described[key] for key in wanted]))
        good = shuffled[np.isin(shuffled, rows)][:GOOD_CROPS]
        compensation = Compensation.fit(
            matcher.prefilter.similarity,
            reduce_rows(matcher.reduction, self.sample.features, good),
            np.stack(np.split(spoilt, len(DEGRADATIONS))),
        )
        return replace(matcher, ranker=replace(matcher.ranker, compensation=compensation))

    def _describe(self, keys: Sequence[tuple[int, int]]) -> None:
        if not keys:
            return
        degradations, images = list(DEGRADATIONS.values()), self.sample.images.tolist()
        spoilt = (
            degradations[kind](resize(self.crops[images[row]]), np.random.default_rng([kind, row]))
            for kind, row in keys
        )
        features = self.extractor.extract(spoilt, len(keys), self.sample.features.keys())
        self._described.update({key: select(features, np.array([i])) for i, key in enumerate(keys)})
