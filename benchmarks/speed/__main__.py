"""python -m benchmarks.speed viper.zip --onnx osnet_x0_25_msmt17.onnx"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.speed import ours, peers
from benchmarks.speed.crops import read_crops
from benchmarks.speed.peer_networks import CORES, torchreid_folder
from benchmarks.speed.plan import (
    PEERS,
    SMALL_ONNX,
    Part,
    Plan,
    load_figures,
    save_figures,
)
from benchmarks.speed.report import report
from reidserve.matching.presets import PRESET_NAMES

_SIZES = [1000, 10_000, 100_000, 1_000_000]


def main(
    path: Annotated[Path, typer.Argument(help="A folder or zip that `reid evaluate` reads.")],
    onnx: Annotated[Path | None, typer.Option(exists=True, help="OSNet x0.25's file.")] = None,
    contender: Annotated[
        list[str] | None, typer.Option(help=f"A preset, or one of {', '.join(PEERS)}. Repeatable.")
    ] = None,
    size: Annotated[list[int], typer.Option(min=1000, help="Images in the gallery.")] = _SIZES,
    part: Annotated[list[Part] | None, typer.Option(help="All, unless some are given.")] = None,
    seconds: Annotated[float, typer.Option(help="How long each timing goes on.")] = 2,
    images: Annotated[int, typer.Option(help="The most real crops to use.")] = 1264,
    figures: Annotated[
        Path | None,
        typer.Option(help="Save the figures as JSON. Contenders that do not run keep theirs."),
    ] = None,
) -> None:
    """Run each contender in turn, and print the figures and the ratios as Markdown."""
    contenders = contender or [*(p for p in PEERS if onnx or p != SMALL_ONNX), "default", "fast"]
    if unknown := set(contenders) - {*PEERS, *PRESET_NAMES}:
        raise typer.BadParameter(f"There is no contender {', '.join(unknown)}.")
    if SMALL_ONNX in contenders and not onnx:
        raise typer.BadParameter(f"The {SMALL_ONNX} contender needs its file. Give --onnx.")
    if (set(PEERS) - {SMALL_ONNX}) & set(contenders) and not torchreid_folder():
        raise typer.BadParameter("Run `pip install --no-deps torchreid`, or name other contenders.")
    earlier = load_figures(figures) if figures and figures.exists() else {}
    kept = {key: value for key, value in earlier.items() if key[0] not in contenders}
    plan = Plan(read_crops(path, images), sorted(set(size)), part or list(Part), seconds, kept)
    for name in contenders:
        with tempfile.TemporaryDirectory() as folder:
            if name in PRESET_NAMES:
                ours.measure(plan, name, Path(folder))
            else:
                peers.measure(plan, name, Path(folder), onnx)
        if figures:
            save_figures(plan.figures, figures)
    print(f"{path.name}, on {CORES} cores.\n\n{report(plan)}")


if __name__ == "__main__":
    typer.run(main)
