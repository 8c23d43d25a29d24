"""Every measurement of one split."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from reidserve.arrays import Ints
from reidserve.errors import TooFewLabelsError
from reidserve.evaluation.described import Described
from reidserve.evaluation.metrics import figures_of
from reidserve.evaluation.paper.published import TABLE_6
from reidserve.evaluation.protocol import Split
from reidserve.matching.matcher import Matcher
from reidserve.matching.presets import Preset, apart, blocks_of, table_1_row
from reidserve.matching.ranking.ranker import RankingList, aggregate, best_first
from reidserve.progress import Progress, within

Views = Sequence[Mapping[str, RankingList]]
"""For each probe, each representation's list. Probe i's true match is candidate i."""


class SplitResult(BaseModel):
    """Rates are shares of 1."""

    curves: dict[str, list[float]]
    """CMC curves: of the aggregates, and of the baselines."""
    before_dcia: dict[str, float]
    after_dcia: dict[str, float]
    on_validation: dict[str, float]
    """Rank-1 of each representation, best first."""
    chosen_n: int
    by_n: list[float]
    """Rank-1 of the best 2 to 12, with DCIA."""
    dcia_effects: list[float]
    """The rows of Table 4."""
    seconds: dict[str, list[float]]
    """The rows of Table 6, where they were timed."""


def baselines(paper: Preset) -> Preset:
    """F0 (4.4), and SCNCD with and without masks (4.3), all before post-ranking."""
    rows = {
        "F0": table_1_row("F0"),
        "with masks": blocks_of("GL", "C5", "C6"),
        "without masks": blocks_of("GL", "C5 unmasked", "C6 unmasked"),
    }
    return apart("baselines", rows, dcia_weights=(0,), validation_share=0, learner=paper.learner)


def _views(described: Described, split: Split, matcher: Matcher) -> Views:
    probes, gallery = map(matcher.blocks, described.test_vectors(split, matcher))
    everything = replace(
        matcher.ranker.aggregation, representations=tuple(matcher.ranker.representations)
    )
    bound = replace(matcher.ranker, aggregation=everything).bind(gallery)
    return bound.lists(probes)


def _places(views: Views, name: str, dcia_weight: float) -> Ints:
    return np.array([view[name].post_ranked(dcia_weight)[i] for i, view in enumerate(views)])


def _cmc_of_orders(orders: Sequence[Ints]) -> list[float]:
    return figures_of([np.flatnonzero(order == i) for i, order in enumerate(orders)]).cmc


def _aggregated(views: Views, names: Sequence[str], dcia_weight: float) -> list[float]:
    return _cmc_of_orders([aggregate([v[n] for n in names], dcia_weight).order for v in views])


def _dcia_effects(views: Views, name: str) -> list[float]:
    before, after = _places(views, name, 0), _places(views, name, 1)
    inside = np.mean([i in view[name].content for i, view in enumerate(views)])
    improved = after < before
    to_first = np.sum(improved & (after == 0)) / max(1, improved.sum())
    effects = inside, improved.mean(), to_first, np.mean(after == before), np.mean(after > before)
    return [float(effect) for effect in effects]


def _seconds(described: Described, split: Split, paper: Preset, name: str) -> list[float]:
    """Seconds in all, for post-ranking and for testing, with raw descriptors in hand."""
    alone = replace(
        paper,
        groups={name: paper.groups[name]},
        representations={name: (name,)},
        validation_share=0,
    )
    totals = []
    for weight in (0, 1):
        started = time.perf_counter()
        matcher = described.train(split, replace(alone, dcia_weights=(weight,))).matcher
        trained = time.perf_counter()
        _views(described, split, matcher)
        totals.append(time.perf_counter() - started)
    return [totals[1], totals[1] - totals[0], started + totals[1] - trained]


def run_split(
    described: Described, seed: int, paper: Preset, timed: bool, progress: Progress
) -> SplitResult:
    """Train the `paper` preset and the baselines on one split, and measure them."""
    split = described.split(seed)
    trained = described.train(split, paper, within(progress, 0, 0.7))
    if trained.validation is None:
        raise TooFewLabelsError("These experiments need more people who are seen by two cameras.")
    progress("ranking", 0.7)
    views = _views(described, split, trained.matcher)
    names, chosen = (
        list(trained.validation.rank1_by_representation),
        trained.validation.representations,
    )
    curves = {
        "best n": _aggregated(views, chosen, 1),
        "best n without DCIA": _aggregated(views, chosen, 0),
        "all 12": _aggregated(views, names, 1),
        "all 12 without DCIA": _aggregated(views, names, 0),
        "mean of 12 scores": _cmc_of_orders(
            [best_first(np.mean([view[name].scores for name in names], axis=0)) for view in views]
        ),
    }
    plain = described.train(split, baselines(paper), within(progress, 0.8, 1)).matcher
    plain_views = _views(described, split, plain)
    curves |= {name: _aggregated(plain_views, [name], 0) for name in plain.ranker.representations}
    return SplitResult(
        curves=curves,
        before_dcia={n: np.mean(_places(views, n, 0) == 0) for n in paper.representations},
        after_dcia={n: np.mean(_places(views, n, 1) == 0) for n in paper.representations},
        on_validation=trained.validation.rank1_by_representation,
        chosen_n=len(chosen),
        by_n=[_aggregated(views, names[:n], 1)[0] for n in range(2, len(names) + 1)],
        dcia_effects=np.mean([_dcia_effects(views, name) for name in names], axis=0).tolist(),
        seconds={n: _seconds(described, split, paper, n) for n in TABLE_6} if timed else {},
    )
