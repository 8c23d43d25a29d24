"""Choosing on held-out people the share of DCIA, of Stuart's method (paper 4.6) and of context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reidserve.arrays import Doubles, Floats, Ints
from reidserve.matching.learning.pairs import Pairs
from reidserve.matching.presets import Preset
from reidserve.matching.ranking.context import LEADERS, Context
from reidserve.matching.ranking.ranker import (
    Aggregation,
    Ranker,
    Ranking,
    RankingList,
    aggregate,
    best_first,
)

_ERRORS_TO_CHANGE, _ERRORS_TO_ADD = 1.5, 2.0
"""By how many standard errors a gain must show, to change a stage's share and to give it one."""

_FEWEST_WITH_CONTEXT, _IMAGES_FOR_CONTEXT = 16, 4
"""Context is judged only if so many held-out people have so many images each."""

_MOST_CONTEXT_PROBES = 400


def first_choice(preset: Preset) -> Aggregation:
    """The shares that a model has unless validation finds better ones."""
    names = tuple(preset.representations)
    stuart_weight = preset.stuart_weights[0] if len(names) > 1 else 0
    if not stuart_weight:
        names = (max(names, key=lambda name: len(preset.representations[name])),)
    return Aggregation(names, preset.dcia_weights[0], stuart_weight, preset.context_weights[0])


def precision(places: Ints) -> Doubles:
    """The average precision of probes whose one true match has these places, from 0."""
    return 1 / (places + 1.0)


def average_precision(places: Ints) -> float:
    """That of one probe, whose true matches have these rising places, from 0."""
    return float(np.mean(np.arange(1, len(places) + 1) / (places + 1)))


def _by_person(places: Ints) -> Doubles:
    """Each person probes once in each half, and those two probes are not independent."""
    return np.asarray(precision(places).reshape(2, -1).mean(axis=0))


def _mean_and_error(gains: Doubles) -> tuple[float, float]:
    return float(gains.mean()), float(gains.std() / np.sqrt(len(gains)))


def gain(places: Ints, baseline: Ints) -> tuple[float, float]:
    """The gain in mean precision, and its standard error. Each person probes once in each half."""
    return _mean_and_error(_by_person(places) - _by_person(baseline))


def _clear_best(options: Sequence[Doubles], first_share: float) -> int:
    """The option with the best precisions, (people,), but the first unless it is clearly beaten.

    A few hundred probes are noisy, so a gain counts only by what it exceeds its error.
    """
    errors = _ERRORS_TO_CHANGE if first_share else _ERRORS_TO_ADD
    gains = (_mean_and_error(each - options[0]) for each in options)
    return int(np.argmax([mean - errors * error for mean, error in gains]))


@dataclass(frozen=True)
class SingleShotSearches:
    """Each held-out person's two images probe the other side, which has one image a person."""

    views: Sequence[Mapping[str, RankingList]]
    """Each probe's lists."""
    truth: Ints

    @classmethod
    def of(cls, trial: Ranker, left: Floats, right: Floats) -> Self:
        views = trial.bind(right).lists(left) + trial.bind(left).lists(right)
        return cls(views, np.tile(np.arange(len(left)), 2))

    def places(self, shares: Aggregation) -> Ints:
        """Where each probe's true match stands, from 0."""
        names, weights = sorted(shares.representations), (shares.dcia_weight, shares.stuart_weight)
        orders = [aggregate([view[name] for name in names], *weights).order for view in self.views]
        return np.asarray(np.argmax(np.stack(orders) == self.truth[:, None], axis=1))

    def rank1_by_representation(self, dcia_weight: float) -> dict[str, float]:
        """The best representation comes first."""
        alone = {name: self.places(Aggregation((name,), dcia_weight)) for name in self.views[0]}
        rank1 = {name: float(np.mean(places == 0)) for name, places in alone.items()}
        names = sorted(alone, key=lambda name: (-rank1[name], -precision(alone[name]).mean()))
        return {name: rank1[name] for name in names}

    def choose(self, preset: Preset) -> Aggregation:
        """DCIA's share, and then Stuart's with the best n lists."""
        first = first_choice(preset)
        options = [replace(first, dcia_weight=weight) for weight in preset.dcia_weights]
        chosen = self._best(options, first.dcia_weight)
        names = tuple(self.rank1_by_representation(chosen.dcia_weight))
        options = [] if first.stuart_weight else [chosen]
        options += [
            replace(chosen, representations=names[:size], stuart_weight=weight)
            for weight in filter(None, preset.stuart_weights)
            for size in range(len(names), 1, -1)
        ]
        return self._best(options, first.stuart_weight)

    def _best(self, options: Sequence[Aggregation], first_share: float) -> Aggregation:
        return options[_clear_best([_by_person(self.places(o)) for o in options], first_share)]


def context_share(scores: Floats, pairs: Pairs, preset: Preset) -> float:
    """The context's share, from the scores among all images of the pairs, (images, images).

    Each image probes all the others. Where too few people have several images to tell, the preset's
    share stays, since a gallery may have more. It acts only on a shortlist that does.
    """
    weights = preset.context_weights
    people = np.empty(len(scores), np.int64)
    people[pairs.left] = people[pairs.right] = pairs.person
    counts = np.unique(people, return_counts=True)[1]
    if not any(weights) or np.sum(counts >= _IMAGES_FOR_CONTEXT) < _FEWEST_WITH_CONTEXT:
        return weights[0]
    paired = np.zeros(scores.shape, bool)
    paired[pairs.left, pairs.right] = paired[pairs.right, pairs.left] = True

    def precisions(probe: int) -> list[float]:
        """Without context, and with each weight. The person's unpaired images do not count."""
        order = best_first(scores[probe])
        order = order[order != probe]
        ranking = Ranking(order, scores[probe, order].astype(np.float64))

        def among(places: Ints) -> Floats:
            rows = np.append(probe, order[places])
            return np.asarray(scores[np.ix_(rows, rows)])

        context = Context.of(ranking.scores, scores[order[:LEADERS]].mean(axis=0)[order], among)
        counted = paired[probe] | (people != people[probe])
        orders = (ranking.in_context(context, weight).order for weight in (0, *weights))
        return [average_precision(np.flatnonzero(paired[probe, o[counted[o]]])) for o in orders]

    probes = np.random.default_rng(0).permutation(len(scores))[:_MOST_CONTEXT_PROBES]
    table = np.array([precisions(probe) for probe in probes.tolist()])
    by_person = [table[people[probes] == each].mean(axis=0) for each in np.unique(people[probes])]
    without, *options = np.transpose(by_person)
    best = _clear_best(options, weights[0])
    return weights[best] if options[best].mean() >= without.mean() else 0
