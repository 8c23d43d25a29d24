"""Our Figures 5 to 9."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from reidserve.evaluation.paper.study import Results
from reidserve.evaluation.plots import draw_bars, draw_cmc, panels

_NAMES = [f"F{number}" for number in range(1, 13)]


def _means(rates: Sequence[Mapping[str, float]], names: Sequence[str] = _NAMES) -> list[float]:
    return [float(np.mean([split[name] for split in rates])) for name in names]


def _curves(results: Results, labels: Mapping[str, str]) -> Figure:
    figure, charts = panels(len(results), width=10)
    for chart, (dataset, splits) in zip(charts, results.items(), strict=True):
        means = {
            label: np.mean([split.curves[name] for split in splits], axis=0).tolist()
            for name, label in labels.items()
        }
        draw_cmc(chart, means, ranks=10)
        chart.set_title(dataset)
    return figure


def _bars(names: Sequence[str], series: Mapping[str, Sequence[float]]) -> Figure:
    figure, (chart,) = panels(1, width=10)
    draw_bars(chart, names, series)
    return figure


def figures(results: Results) -> dict[int, Figure]:
    """Each figure by its number in the paper."""
    with_f0 = ["F0", *_NAMES]
    plain = {
        dataset: _means([s.before_dcia | {"F0": s.curves["F0"][0]} for s in splits], with_f0)
        for dataset, splits in results.items()
    }
    post_ranking, charts = panels(len(results), width=13)
    for chart, (dataset, splits) in zip(charts, results.items(), strict=True):
        after = _means([split.after_dcia for split in splits])
        draw_bars(chart, _NAMES, {"without DCIA": plain[dataset][1:], "with DCIA": after})
        chart.set_title(dataset)
        chart.tick_params(axis="x", labelsize=8)
    validation = {d: _means([s.on_validation for s in splits]) for d, splits in results.items()}
    return {
        5: _curves(results, {name: name for name in ("with masks", "without masks")}),
        6: _bars(with_f0, plain),
        7: post_ranking,
        8: _curves(results, {"all 12": "with DCIA", "all 12 without DCIA": "without DCIA"}),
        9: _bars(_NAMES, validation),
    }
