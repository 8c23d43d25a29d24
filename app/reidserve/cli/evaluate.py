"""`reid evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.table import Table

from reidserve.cli.archives import Encoding, Pattern, with_flags
from reidserve.cli.progress import progress_bar
from reidserve.datasets.importing.options import ImportOptions
from reidserve.errors import BadDatasetError, ReidError
from reidserve.settings import read_settings


def evaluate(
    path: Annotated[Path, typer.Argument(help="A folder or zip of labelled crops.")],
    preset: Annotated[
        str, typer.Option(help="A preset to train on each split, or a built-in model's id.")
    ] = "default",
    pattern: Pattern = None,
    encoding: Encoding = None,
    labels: Annotated[
        Literal["auto", "paths"],
        typer.Option(help="paths takes folders of one name for one person."),
    ] = "auto",
    splits: Annotated[int, typer.Option(min=1, help="How many random splits.")] = 10,
    json_file: Annotated[
        Path | None, typer.Option("--json", dir_okay=False, help="Write every figure here.")
    ] = None,
    html_file: Annotated[
        Path | None, typer.Option("--html", dir_okay=False, help="Write a report with plots here.")
    ] = None,
) -> None:
    """Measure CMC and mAP, with no server.

    PATH is laid out as VIPeR, Market-1501 or another known data set, as one folder per person, or
    as --pattern says.
    """
    settings = read_settings()
    for file in (json_file, html_file):
        if file and not file.parent.is_dir():
            raise ReidError(f"{file} cannot be written: its folder does not exist.")

    from reidserve.cues.extractor import Extractor
    from reidserve.datasets.reading import open_dataset
    from reidserve.evaluation import html, run

    method = run.method_named(preset, settings.sources)
    extractor = Extractor(settings.sources)
    options = ImportOptions(labels=labels, pattern=pattern or None, encoding=encoding or None)
    try:
        with progress_bar() as progress, open_dataset(path, options) as dataset:
            report = run.evaluate(dataset, method, extractor, splits, progress)
    except BadDatasetError as error:
        raise BadDatasetError(with_flags(str(error))) from None

    console = Console(markup=False, highlight=False)
    console.print(
        f"{report.method} on {report.dataset}: {report.images} images of {report.people} people "
        f"from {report.cameras} known cameras. {report.protocol}"
    )
    header, *rows = report.table()
    table = Table(*header, box=None)
    for row in rows:
        table.add_row(*row)
    console.print(table)
    if report.skipped:
        console.print(f"Files left out: {len(report.skipped)}. The first is {report.skipped[0]}")
    if json_file:
        json_file.write_text(report.model_dump_json(indent=1), "utf-8")
    if html_file:
        html_file.write_text(html.render(report), "utf-8")
