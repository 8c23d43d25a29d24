"""Charts as SVG text, drawn without pyplot's global state."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

Series = Mapping[str, Sequence[float]]
"""Shares of 1, by the name that the legend gives them."""


def panels(count: int, width: float = 6.4) -> tuple[Figure, list[Axes]]:
    """A figure with `count` charts side by side."""
    figure = Figure(figsize=(width, 3.4), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for chart in axes:
        chart.spines[["top", "right"]].set_visible(False)
        chart.grid(axis="y", alpha=0.3)
        chart.set_axisbelow(True)
    return figure, axes


def draw_cmc(chart: Axes, curves: Series, ranks: int = 20) -> None:
    """CMC curves, with each one's rank-1 in the legend."""
    for name, cmc in curves.items():
        shown = 100 * np.array(cmc[:ranks])
        chart.plot(range(1, len(shown) + 1), shown, ".-", label=f"{name} ({shown[0]:.1f})")
    chart.xaxis.set_major_locator(MaxNLocator(integer=True))
    chart.set(xlabel="Rank", ylabel="Matching rate (%)")
    chart.legend(loc="lower right", frameon=False)


def draw_bars(chart: Axes, groups: Sequence[str], series: Series) -> None:
    """Rank-1 rates, a bar for each series within each group."""
    width = 0.8 / len(series)
    for place, (name, rates) in enumerate(series.items()):
        left = np.arange(len(groups)) - 0.4 + place * width
        chart.bar(left, 100 * np.array(rates), width, align="edge", label=name)
    chart.set_xticks(range(len(groups)), groups)
    chart.set(ylabel="Rank-1 (%)", ylim=(0, 100))
    chart.legend(loc="upper center", ncols=len(series), frameon=False)


def svg(figure: Figure) -> str:
    """The figure as an `<svg>` element, fit for a file or for a page."""
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()[text.getvalue().index("<svg") :]
