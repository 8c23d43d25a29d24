"""From scores to "this is the person" or "not in the gallery"."""

from collections.abc import Iterable
from dataclasses import dataclass

from reidserve.arrays import Doubles
from reidserve.matching.calibration import Calibration
from reidserve.records.search import Decision, Notice, Threshold


@dataclass(frozen=True)
class Verdict:
    """What is made of the results' scores. The decision is the first result's."""

    decision: Decision
    threshold: Threshold | None
    probabilities: list[float | None]
    matches: list[bool | None]


def shows_person(warnings: Iterable[Notice]) -> bool:
    return all(warning.code != "not_a_person" for warning in warnings)


def decide(
    calibration: Calibration | None,
    scores: Doubles,
    false_match_rate: float,
    *,
    people: int = 1,
    images: int = 1,
    excess: float = 0,
    is_person: bool = True,
) -> Verdict:
    """Judge each score by itself, in a search of `images` of `people`.

    `excess` is `Calibration.excess`. A probe that shows no person matches nothing.
    """
    if calibration is None:
        # Someone always comes first, so without a calibration no match is claimed or denied.
        return Verdict("uncalibrated", None, [None] * len(scores), [None] * len(scores))
    threshold = calibration.threshold(false_match_rate, people, images, excess)
    probabilities = calibration.probabilities(scores, people, images, excess) * is_person
    matches = (scores >= threshold.score) & is_person
    return Verdict(
        "match" if matches[:1].any() else "no_match",
        Threshold(**vars(threshold), false_match_rate=false_match_rate, people=people),
        probabilities.tolist(),
        matches.tolist(),
    )
