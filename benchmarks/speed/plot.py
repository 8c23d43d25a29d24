"""Accuracy against time, from the figures that a run has saved.

python -m benchmarks.speed.plot figures.json docs/accuracy-against-time.svg
"""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.speed.plan import (
    HALF_TORCH,
    ONNX,
    PEERS,
    REFERENCE,
    SMALL_ONNX,
    TORCH,
    Figure,
    load_figures,
)
from reidserve.evaluation.plots import panels, svg

_PEER_NAMES = {
    TORCH: "OSNet x1.0 in torch",
    HALF_TORCH: "OSNet x1.0 in torch, bfloat16",
    ONNX: "OSNet x1.0 in ONNX Runtime",
    SMALL_ONNX: "OSNet x0.25\nin ONNX\nRuntime, trained\non MSMT17",
}


def main(
    figures: Annotated[Path, typer.Argument(exists=True, help="From `--figures`.")],
    output: Annotated[Path, typer.Argument(help="The SVG file to write.")],
    dataset: Annotated[str, typer.Option(help="The data set that the run read.")] = "VIPeR",
) -> None:
    """Draw each contender as a point, or as a line at its time if its weights were random."""
    saved = load_figures(figures)
    times = {key[0]: value for key, value in saved.items() if key[1:] == (Figure.P50, REFERENCE)}
    if not times:
        raise typer.BadParameter(f"{figures} holds no search time at {REFERENCE:,} images.")
    figure, [chart] = panels(1)
    for contender, time in times.items():
        name, colour = _PEER_NAMES.get(contender, contender), "grey" if contender in PEERS else "C0"
        if (rank1 := saved.get((contender, Figure.RANK1, 0))) is None:
            chart.axvline(time, color=colour, linestyle="--", linewidth=1)
            name, rank1 = f"{name}, random weights", 50
            style = {"rotation": 90, "va": "center"}
        else:
            chart.plot(time, rank1, "o", color=colour)
            style = {"va": "top"}
        chart.annotate(name, (time, rank1), (5, -2), textcoords="offset points", size=8, **style)
    chart.set(
        xlabel=f"Median search over HTTP among {REFERENCE:,} images (ms)",
        ylabel=f"Rank-1 on {dataset}, one split (%)",
        xlim=(0, 1.15 * max(times.values())),
        ylim=(0, 100),
    )
    output.write_text(svg(figure))


if __name__ == "__main__":
    typer.run(main)
