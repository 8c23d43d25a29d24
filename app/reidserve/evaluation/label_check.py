"""Whether the labels that a model was trained on look wrong. It needs no held-out people.

A model that never saw the labels ranks each image's labelled partner among other people's images.
A right partner stands near the top even under a weak model, and a wrong one anywhere. So the share
of partners far down the list estimates the share of wrong pairs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from reidserve.arrays import Bools, Doubles, Floats, Ints
from reidserve.evaluation.comparison import Describer
from reidserve.matching.learning.pairs import find_pairs
from reidserve.matching.matcher import Matcher
from reidserve.matching.ranking.similarity import flat

MOST_PAIRS = 600

TOLERATED = 0.15
"""The estimate that right labels can reach, since some true pairs look nothing alike."""

TOLERATED_IN_A_PART = 0.45
"""The same for a part of the labels, such as one camera's, which may be much harder to match."""

NOISE = 0.6
"""Divided by the root of the number of people, this is added to both."""

FEWEST_IN_A_PART = 8

CLEARED = 0.1
"""A trial model whose estimate is this low has learned to match the held-out people."""


@dataclass(frozen=True)
class LabelCheck:
    """A sample of the training pairs, with how much each looks like two different people."""

    person: Ints
    cameras: Ints
    """(2, pairs)."""
    doubt: Doubles
    """From 0 to 2. Its mean is near 0 over right pairs, and 1 over wrong ones."""

    @classmethod
    def of(cls, describer: Describer, builtin: Matcher) -> Self:
        """Check the labels of the describer's new model."""
        sample, trial = describer.new.sample, describer.new.trial
        assert sample is not None, "set by `train`"
        pairs = find_pairs(sample.labels, sample.features["thumbnail"])
        pairs = pairs.select(np.random.default_rng(0).permutation(len(pairs))[:MOST_PAIRS])
        sides = np.stack([pairs.left, pairs.right])
        cameras = sample.labels.camera[sides]

        def doubt_of(matcher: Matcher, which: Bools) -> Doubles:
            images, places = np.unique(sample.images[sides[:, which]], return_inverse=True)
            vectors = matcher.blocks(describer.vectors(matcher, images))[places.reshape(2, -1)]
            left, right = map(_centred, vectors, cameras[:, which])
            scores = matcher.prefilter.similarity.queries(left) @ flat(right).T
            return _doubt(scores, pairs.person[which])

        doubt = doubt_of(builtin, np.ones(len(pairs), bool))
        held = ~np.isin(pairs.person, trial.people if trial else pairs.person)
        if trial and len(np.unique(pairs.person[held])) >= FEWEST_IN_A_PART:
            # Cameras may be too strange for the built-in model, and yet be learned. What the trial
            # model clears of its doubts on the held-out people is cleared for everyone.
            before, after = doubt[held], doubt_of(trial.matcher, held)
            if after.mean() < CLEARED:
                doubt *= min(1, (after.sum() + 1) / (before.sum() + 1))
        return cls(pairs.person, cameras, doubt)

    def wrong(self, parts: Mapping[str, Bools]) -> tuple[str | None, float] | None:
        """None if the labels look right. Else where they look wrong, and the share of wrong pairs.

        That is the name of the worst part if the rest looks much better, and otherwise None.
        """
        found = [
            (name, self._share(part))
            for name, part in parts.items()
            if self._people(part) >= FEWEST_IN_A_PART
            and not part.all()
            and self._exceeds(part, TOLERATED_IN_A_PART)
            and not self._exceeds(~part, TOLERATED_IN_A_PART)
        ]
        if found:
            return max(found, key=lambda each: each[1])
        everything = np.ones(len(self.person), bool)
        return (None, self._share(everything)) if self._exceeds(everything, TOLERATED) else None

    def _people(self, part: Bools) -> int:
        return len(np.unique(self.person[part]))

    def _share(self, part: Bools) -> float:
        return min(1, float(self.doubt[part].mean()))

    def _exceeds(self, part: Bools, tolerated: float) -> bool:
        return bool(self._share(part) > tolerated + NOISE / self._people(part) ** 0.5)


def _centred(vectors: Floats, cameras: Ints) -> Floats:
    """Without what a camera's images have in common, as far as it has enough images to tell."""
    centred = vectors - vectors.mean(axis=0)
    for camera in np.unique(cameras):
        own = cameras == camera
        centred[own] -= centred[own].sum(axis=0) / (own.sum() + 2)
    return np.asarray(centred)


def _doubt(scores: Floats, person: Ints) -> Doubles:
    """For each pair on the diagonal: 0 in the list's first quarter, rising to 2 in its last."""
    others = person[:, None] != person
    ahead = [
        ((way > scores.diagonal()[:, None]) & others).sum(axis=1) for way in (scores, scores.T)
    ]
    places = np.array(ahead) / others.sum(axis=1)
    return np.asarray(np.clip(4 * places - 1, 0, 2).mean(axis=0))
