"""From scores to "this is the person" or "not in the gallery"."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reidserve.arrays import Doubles, Ints
from reidserve.matching.calibration import Calibration

Decision = Literal["match", "no_match", "uncalibrated"]


@dataclass(frozen=True)
class AppliedThreshold:
    """The score that a match had to reach, and what it was worked out for."""

    score: float
    false_match_rate: float
    people: int
    extrapolated: bool


@dataclass(frozen=True)
class Verdict:
    """What is made of scores that fall from first to last."""

    decision: Decision
    threshold: AppliedThreshold | None
    probabilities: list[float | None]
    matches: list[bool | None]


def decide(
    calibration: Calibration | None,
    scores: Doubles,
    persons: Ints,
    people: int,
    images: int,
    false_match_rate: float,
) -> Verdict:
    """Judge the best `scores`, of these `persons`, from a search of `images` of `people`.

    All images of a person share the probability of the best one.
    """
    if calibration is None:
        # Someone always comes first, so without a calibration no match is claimed or denied.
        return Verdict("uncalibrated", None, [None] * len(scores), [None] * len(scores))
    threshold = calibration.threshold(false_match_rate, people, images)
    _, best, person_of = np.unique(persons, return_index=True, return_inverse=True)
    probabilities = calibration.probabilities(scores[best], people, images)[person_of]
    matches = scores >= threshold.score
    return Verdict(
        "match" if matches[:1].any() else "no_match",
        AppliedThreshold(threshold.score, false_match_rate, people, threshold.extrapolated),
        probabilities.tolist(),
        matches.tolist(),
    )
