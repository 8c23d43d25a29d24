"""From scores to decisions: a threshold for a false-match rate, and a probability for a result.

Someone always ranks first, so a rank cannot say "not in the gallery". A score can, once it is
known how strangers score. Scores are mapped to deviates: the standard normal values that
strangers exceed equally often. A search is many comparisons with strangers, so its threshold
rises with the number of people searched.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from reidserve.arrays import Bools, Doubles, Floats, Ints

FALSE_MATCH_RATE = 0.05
"""The default share of stranger probes that are called a match."""

_DEVIATES = np.array([-40, -2, -1, 0, 0.5, 1, 1.5, 2, 40])
"""Between ±2 the scores are measured. Beyond, too few are seen, and the tail is taken as normal."""

_TAIL_EXCESS = 0.3732
"""The mean amount by which a standard normal value above 2 exceeds 2."""

_IMAGES_EXPONENT = 0.7
"""Stands in where the held-out people have too few images each to measure it."""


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
    match_mean: float
    match_deviation: float
    """The deviates of true matches."""

    @classmethod
    def fit(
        cls, scores: Floats, probes: Ints, gallery: Ints, matches: Floats, stretch: float = 1
    ) -> Self:
        """Fit to scores, (probes, gallery), the people on both sides, and true matches' scores.

        The strangers' upper tail is taken to be `stretch` times as long as it is here.
        """
        strangers: Bools = probes[:, None] != gallery
        measured = np.quantile(scores[strangers].astype(np.float64), ndtr(_DEVIATES[1:-1]))
        measured += 1e-6 * _DEVIATES[1:-1]
        # The tail's slope is that of its own scores, drawn towards the body's where they are few.
        excess = np.maximum(scores[strangers] - measured[-1], 0)
        body = (measured[-1] - measured[2]) / 2
        slope = (excess.sum() / _TAIL_EXCESS + 20 * body) / (np.count_nonzero(excess) + 20)
        knots = np.array([measured[0] - 38 * slope, *measured, measured[-1] + 38 * slope * stretch])

        people = np.unique(gallery)
        rate = min(0.25, 0.3 / len(people))
        over = strangers & (scores >= np.quantile(scores[strangers], 1 - rate))
        by_person = np.stack([over[:, gallery == person].any(axis=1) for person in people], axis=1)
        by_image, each_person = (
            over[strangers].mean(),
            by_person.sum(axis=1).mean() / (len(people) - 1),
        )
        images = len(gallery) / len(people)
        deviates = np.interp(matches, knots, _DEVIATES)
        return cls(
            tuple(knots.tolist()),
            len(people) * (len(people) - 1),
            _exponent(each_person, by_person.any(axis=1).mean(), len(people) - 1),
            _exponent(by_image, each_person, images) if images >= 1.5 else _IMAGES_EXPONENT,
            float(deviates.mean()),
            max(1.01, float(deviates.std())),
        )

    def threshold(self, false_match_rate: float, people: int, images: int) -> Threshold:
        """The score that this share of strangers reach, searching `images` of `people`."""
        comparisons = max(1, people) ** self.people_exponent * self._each(people, images)
        rate = -np.expm1(np.log1p(-false_match_rate) / comparisons)
        score = float(np.interp(-ndtri(rate), _DEVIATES, self.stranger_scores))
        return Threshold(score, bool(rate * self._each(people, images) * self.stranger_pairs < 3))

    def probabilities(self, scores: Doubles, people: int, images: int) -> Doubles:
        """The chance that each is the probe's person, from the best scores of different people.

        Before the scores are seen, the probe is as likely to be a stranger as to be enrolled.
        """
        mean, variance = self.match_mean, self.match_deviation**2
        # Below its lowest point, the ratio of two normal densities would rise again.
        z = np.maximum(np.interp(scores, self.stranger_scores, _DEVIATES), mean / (1 - variance))
        log_ratios = (z**2 - (z - mean) ** 2 / variance - np.log(variance)) / 2
        stranger = np.log(max(1, people) * self._each(people, images))
        return np.asarray(np.exp(log_ratios - logsumexp([stranger, *log_ratios])))

    def _each(self, people: int, images: int) -> float:
        """How many independent comparisons one person's images amount to."""
        return float(max(1, images / max(1, people)) ** self.images_exponent)


def _exponent(one: float, any_of_many: float, many: float) -> float:
    """The power of `many` that gives the number of independent tries behind these two chances."""
    if not 0 < one <= any_of_many < 1:
        return 1.0
    tries = np.log1p(-any_of_many) / np.log1p(-one)
    return float(np.clip(np.log(tries) / np.log(many), 0.3, 1))
