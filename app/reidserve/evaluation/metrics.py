"""CMC and mean average precision."""

from collections.abc import Sequence

import numpy as np

from reidserve.arrays import Ints
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.matching.learning.shares import average_precision
from reidserve.records.evaluations import Figures, Summary

CMC_RANKS = 50


def match_places(order: Ints, gallery: Labels, person: int, camera: int = UNKNOWN) -> Ints:
    """Where a probe's true matches stand in its ranking, from 0.

    Given the probe's camera, that camera's images of the same person are left out first.
    """
    same = gallery.person[order] == person
    if camera != UNKNOWN:
        same = same[~(same & (gallery.camera[order] == camera))]
    return np.flatnonzero(same)


def figures_of(places: Sequence[Ints]) -> Figures:
    """Accuracy from each probe's `match_places`. A probe with no true match does not count."""
    found = [each for each in places if len(each)]
    first = np.array([each[0] for each in found])
    precisions = [average_precision(each) for each in found]
    return Figures(
        cmc=[float(np.mean(first < rank)) for rank in range(1, CMC_RANKS + 1)],
        mean_average_precision=float(np.mean(precisions)),
    )


def summarise(splits: Sequence[Figures]) -> Summary:
    """The mean and standard deviation of several splits' figures."""
    table = np.array([[*each.cmc, each.mean_average_precision] for each in splits])
    mean, deviation = (
        Figures(cmc=row[:-1].tolist(), mean_average_precision=row[-1])
        for row in (table.mean(axis=0), table.std(axis=0))
    )
    return Summary(mean=mean, deviation=deviation, splits=list(splits))
