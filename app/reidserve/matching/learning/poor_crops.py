"""Showing a model crops that were spoilt on purpose, so that it can allow for poor ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from reidserve.arrays import Ints, Pixels
from reidserve.cues.extractor import Extractor
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.degradations import DEGRADATIONS
from reidserve.imaging.geometry import resize
from reidserve.matching.matcher import Matcher
from reidserve.matching.ranking.compensation import Compensation

GOOD_CROPS = 128
CROPS_A_DEGRADATION = 8

MOST_CROPS = CROPS_A_DEGRADATION * len(DEGRADATIONS)
"""More than this many are not read."""

FEWEST_CROPS = 48
"""With fewer, drawn figures stand in."""

_REAL_TO_DRAWN_SPREAD = 1.4
"""Real people differ from each other more than drawn figures do."""


def with_compensation(
    matcher: Matcher, crops: Sequence[Pixels], images: Ints, extractor: Extractor
) -> Matcher:
    """The model, made safe for poor crops by spoiling some of the `images` it was trained on.

    A model that makes no decisions is returned as it is.
    """
    if matcher.calibration is None:
        return matcher
    rng = np.random.default_rng(0)
    if len(images) >= FEWEST_CROPS:
        good = [resize(crops[image]) for image in rng.permutation(images)[:MOST_CROPS].tolist()]
    else:
        good = [_figure_in_white_light(number) for number in range(MOST_CROPS)]
    originals = cycle(good)
    spoilt = (
        degrade(next(originals), rng)
        for degrade in DEGRADATIONS.values()
        for _ in range(CROPS_A_DEGRADATION)
    )
    compensation = Compensation.fit(
        matcher.prefilter.similarity,
        matcher.blocks(matcher.describe(good[-GOOD_CROPS:], extractor)),
        np.stack(np.split(matcher.blocks(matcher.describe(spoilt, extractor)), len(DEGRADATIONS))),
    )
    if len(images) < FEWEST_CROPS:
        compensation = replace(compensation, spreads=compensation.spreads * _REAL_TO_DRAWN_SPREAD)
    return replace(matcher, ranker=replace(matcher.ranker, compensation=compensation))


def _figure_in_white_light(number: int) -> Pixels:
    """A drawn figure, without most of its camera's colour cast and error of exposure."""
    crop = draw_person(10**6 + number, camera=number)
    means = crop.mean(axis=(0, 1))
    gains = (means.mean() / means) ** 0.8 * (110 / means.mean()) ** 0.7
    return np.asarray(np.clip(crop * gains, 0, 255), np.uint8)
