"""Our Tables 3 to 6 as Markdown, with the published figures in brackets."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from reidserve.evaluation.paper import published
from reidserve.evaluation.paper.experiments import SplitResult
from reidserve.evaluation.paper.study import Results
from reidserve.evaluation.report import SHOWN_RANKS


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(shares: ArrayLike, printed: float | None = None, sign: str = "") -> str:
    percent = 100 * np.asarray(shares)
    ours = f"{percent.mean():{sign}.1f} ± {percent.std():.1f}"
    return ours if printed is None else f"{ours} ({printed:g})"


def table_3(results: Results) -> str:
    """Matching rates of the aggregates and of F0."""
    rows = []
    for dataset, splits in results.items():
        printed = published.TABLE_3[dataset] | (
            {"F0": published.F0_ON_VIPER} if dataset == "VIPeR" else {}
        )
        for name in ("best n", "best n without DCIA", "all 12", "all 12 without DCIA", "F0"):
            theirs = printed.get(name, [None] * len(SHOWN_RANKS))
            cells = (
                _cell([split.curves[name][rank - 1] for split in splits], figure)
                for rank, figure in zip(SHOWN_RANKS, theirs, strict=True)
            )
            rows.append([dataset, name, *cells])
    return _markdown(["Data set", "Lists", *(f"Rank {rank}" for rank in SHOWN_RANKS)], rows)


def _gains(split: SplitResult) -> dict[str, float]:
    first = {name: curve[0] for name, curve in split.curves.items()}
    before, after = (
        np.mean(list(rates.values())) for rates in (split.before_dcia, split.after_dcia)
    )
    plain = first["all 12 without DCIA"]
    return {
        "DDN masks, on C5 and C6": first["with masks"] - first["without masks"],
        "DCIA, on the average representation": float(after - before),
        "DCIA, on all 12 aggregated": first["all 12"] - plain,
        "Stuart, over the average representation": float(plain - before),
        "Stuart, over the best one on validation": plain
        - split.before_dcia[next(iter(split.on_validation))],
        "Stuart, over the mean of the 12 scores": plain - first["mean of 12 scores"],
        "Best n, over all 12": first["best n"] - first["all 12"],
    }


def ingredients(results: Results) -> str:
    """What each part adds to rank-1."""
    gains = [[_gains(split) for split in splits] for splits in results.values()]
    rows = (
        [name, *(_cell([g[name] for g in each], sign="+") for each in gains)]
        for name in gains[0][0]
    )
    return _markdown(["Ingredient", *results], rows)


def table_4(results: Results) -> str:
    """What post-ranking does to the true match."""
    rows = [[title] for title in published.TABLE_4_ROWS]
    for dataset, splits in results.items():
        effects = np.array([split.dcia_effects for split in splits]).T
        for row, ours, printed in zip(rows, effects, published.TABLE_4[dataset], strict=True):
            row.append(_cell(ours, printed))
    return _markdown(["Share of probes", *results], rows)


def table_5(results: Results) -> str:
    """Rank-1 for each n, and the n that validation chose."""
    rows = [[str(n)] for n in range(2, 13)]
    for dataset, splits in results.items():
        rates = np.array([split.by_n for split in splits]).T
        for row, ours, printed in zip(rows, rates, published.TABLE_5[dataset], strict=True):
            row.append(_cell(ours, printed))
    chosen = (", ".join(str(split.chosen_n) for split in splits) for splits in results.values())
    return _markdown(["Best n", *results], [*rows, ["n chosen on validation", *chosen]])


def table_6(results: Results) -> str:
    """Seconds to train and test on VIPeR."""
    timed = [split.seconds for split in results.get("VIPeR", []) if split.seconds]
    rows = []
    for name, printed in published.TABLE_6.items() if timed else ():
        ours = np.mean([seconds[name] for seconds in timed], axis=0)
        rows.append([name, *(f"{o:.1f} ({p:g})" for o, p in zip(ours, printed, strict=True))])
    return _markdown(["Seconds", "Total", "Post-ranking", "Test"], rows)
