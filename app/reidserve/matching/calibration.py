"""From scores to decisions: a threshold for a false-match rate, and a probability for a result.

Someone always ranks first, so a rank cannot say "not in the gallery". A score can, once it is
known how strangers score. Scores are mapped to deviates: the standard normal values that
strangers exceed equally often. A search is many comparisons with strangers, so its threshold
rises with the number of people searched.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, ndtr, ndtri

from reidserve.arrays import Bools, Doubles, Floats, Ints

FALSE_MATCH_RATE = 0.05
"""The default share of stranger probes that are called a match."""

_DEVIATES = np.array([-40, -2, -1, 0, 0.5, 1, 1.5, 2, 40])
"""Between ±2 the scores are measured. Beyond, too few are seen, and the tail is taken as normal."""

_TAIL_EXCESS = 0.3732
"""The mean amount by which a standard normal value above 2 exceeds 2."""

_IMAGES_EXPONENT = 0.7
"""Stands in where the held-out people have too few images each to measure it."""

_NAMED_TOLERANCE = 1.0
"""How many deviates the fourth best named person may lie above the usual, with no effect."""

_MOST_FROM_UNNAMED = 1.25
"""The most deviates by which unnamed runners-up raise a poor probe's threshold."""

_FEWEST_SAMPLED, _SAMPLE_TOLERANCE, _SAMPLE_SHARE = 32, 0.5, 0.7
"""A sample's lower quartile has a tolerance too, and a share of its excess reaches the tail."""


@dataclass(frozen=True)
class Rivals:
    """How the people of one search scored."""

    best: Doubles
    """The best score of each of the first people, (people,)."""
    named: Bools
    """Which of them have an identity, and so are known to differ from each other."""
    sample: Doubles
    """One score of each of some people, who are spread over all that were searched."""
    poorness: float = 0
    """How surely the probe is a poor crop, from 0 to 1."""


@dataclass(frozen=True)
class Threshold:
    """The score that a match must reach."""

    score: float
    extrapolated: bool
    """Whether validation had too few pairs of strangers to see this score reached."""


@dataclass(frozen=True)
class Calibration:
    """How held-out people scored, against themselves and against each other."""

    stranger_scores: tuple[float, ...]
    """At each of a fixed list of deviates."""
    stranger_pairs: int
    people_exponent: float
    """Searching n people is like n to this power independent comparisons."""
    images_exponent: float
    """Likewise for n images of one person."""
    slope: float
    offset: float
    """A deviate z multiplies the odds of a match by exp(slope·z + offset)."""

    @classmethod
    def fit(
        cls,
        scores: Floats,
        probe_people: Ints,
        gallery_people: Ints,
        match_scores: Floats,
        stretch: float = 1,
    ) -> Self:
        """Fit to scores, (probes, gallery), each side's people and each probe's true match.

        The strangers' upper tail is taken to be `stretch` times as long as it is here.
        """
        strangers: Bools = probe_people[:, None] != gallery_people
        knots = _knots(scores[strangers], stretch)
        people = np.unique(gallery_people)
        others, images = len(people) - 1, len(gallery_people) / len(people)
        rivals = np.where(strangers, scores, -np.inf)
        best = np.stack([rivals[:, gallery_people == each].max(axis=1) for each in people], axis=1)

        high = np.quantile(scores[strangers], 1 - min(0.25, 0.3 / len(people)))
        by_image = float(np.mean(scores[strangers] >= high))
        by_person = np.sum(best >= high) / len(probe_people) / others
        by_search = float(np.mean(best.max(axis=1) >= high))
        exponent = _exponent(by_image, by_person, images) if images >= 1.5 else _IMAGES_EXPONENT
        own, others_best = (np.interp(each, knots, _DEVIATES) for each in (match_scores, best))
        return cls(
            tuple(knots.tolist()),
            len(people) * others,
            _exponent(by_person, by_search, others),
            exponent,
            *_odds(own, others_best[np.isfinite(best)], len(people), images**exponent),
        )

    def threshold(
        self, false_match_rate: float, people: int, images: int, excess: float = 0
    ) -> Threshold:
        """The score that this share of strangers reach, searching `images` of `people`."""
        comparisons = max(1, people) ** self.people_exponent * self._each(people, images)
        rate = -np.expm1(np.log1p(-false_match_rate) / comparisons)
        score = float(np.interp(excess - ndtri(rate), _DEVIATES, self.stranger_scores))
        return Threshold(score, bool(rate * self._each(people, images) * self.stranger_pairs < 3))

    def probabilities(
        self, scores: Doubles, people: int, images: int, excess: float = 0
    ) -> Doubles:
        """The chance that each image shows the probe's person, from its own score alone.

        Before the score is seen, the probe is as likely to be a stranger as to be enrolled.
        """
        log_ratios = self.slope * (self._deviates(scores) - excess) + self.offset
        return np.asarray(expit(log_ratios - _log_odds_against(people, self._each(people, images))))

    def excess(self, rivals: Rivals, people: int, images: int) -> float:
        """By how many deviates one probe's strangers score higher than validation's did.

        That happens under a camera that the model has not seen, among people in uniform, and with
        flaws that it compensates only in part. Unnamed people may all be the probe's person. So
        their high scores count only for a poor probe, and only up to a limit.
        """

        def above_usual(scores: Doubles, place: int) -> float:
            if len(scores) < place:
                return 0
            usual = -ndtri(place / (people + 1) / self._each(people, images))
            return float(self._deviates(np.sort(scores))[-place] - usual)

        excesses = [
            0,
            above_usual(rivals.best[rivals.named], 4) - _NAMED_TOLERANCE,
            rivals.poorness * min(above_usual(rivals.best, 3), _MOST_FROM_UNNAMED),
        ]
        if len(sample := rivals.sample) >= _FEWEST_SAMPLED:
            above = np.sort(self._deviates(sample))[len(sample) // 4] - ndtri(0.25)
            excesses.append(_SAMPLE_SHARE * (above - _SAMPLE_TOLERANCE))
        return float(max(excesses))

    def _deviates(self, scores: Doubles) -> Doubles:
        return np.asarray(np.interp(scores, self.stranger_scores, _DEVIATES))

    def _each(self, people: int, images: int) -> float:
        """How many independent comparisons one person's images amount to."""
        return float(max(1, images / max(1, people)) ** self.images_exponent)


def _knots(strangers: Floats, stretch: float) -> Doubles:
    """The scores at each of `_DEVIATES`. They rise strictly, even if all strangers score alike."""
    measured = np.quantile(strangers.astype(np.float64), ndtr(_DEVIATES[1:-1]))
    measured += 1e-6 * _DEVIATES[1:-1]
    # The tail's slope is that of its own scores, drawn towards the body's where they are few.
    excess = np.maximum(strangers - measured[-1], 0)
    body = (measured[-1] - measured[2]) / 2
    slope = (excess.sum() / _TAIL_EXCESS + 20 * body) / (np.count_nonzero(excess) + 20)
    return np.array([measured[0] - 38 * slope, *measured, measured[-1] + 38 * slope * stretch])


def _log_odds_against(people: int, comparisons_each: float) -> float:
    """That a given image shows the probe's person, who is enrolled half of the time."""
    return float(np.log((2 * max(1, people) - 1) * comparisons_each))


def _odds(
    matches: Doubles, strangers: Doubles, people: int, comparisons_each: float
) -> tuple[float, float]:
    """The slope and offset that best tell these deviates apart, as often as searches meet each."""
    from scipy.optimize import minimize  # It is slow to import, and only training needs it.

    against = _log_odds_against(people, comparisons_each)

    def loss(line: Doubles) -> float:
        own, others = (line[0] * each + line[1] - against for each in (matches, strangers))
        wrong = np.logaddexp(0, -own).mean() + (2 * people - 1) * np.logaddexp(0, others).mean()
        # A weak pull towards usual values keeps the line finite where no search goes wrong.
        return float(len(matches) * wrong + (line[0] - 3) ** 2 / 2 + (line[1] + 5) ** 2 / 50)

    slope, offset = minimize(loss, [3, -5], bounds=[(0.1, None), (None, None)]).x
    return float(slope), float(offset)


def _exponent(one: float, any_of_many: float, many: float) -> float:
    """The power of `many` that gives the number of independent tries behind these two chances."""
    if not 0 < one <= any_of_many < 1:
        return 1.0
    tries = np.log1p(-any_of_many) / np.log1p(-one)
    return float(np.clip(np.log(tries) / np.log(many), 0.3, 1))
