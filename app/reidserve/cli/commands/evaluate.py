"""`reid evaluate` and `reid paper`, which measure accuracy without a server."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from reidserve.cli.display.progress_bar import progress_bar
from reidserve.cli.options import Encoding, Pattern
from reidserve.cli.output import print_table, say
from reidserve.datasets.importing.options import ImportOptions
from reidserve.errors import ReidError
from reidserve.settings import read_settings


def evaluate(
    path: Annotated[Path, Argument(help="A folder or zip of labelled crops.")],
    preset: Annotated[
        str, Option(help="A preset to train on each split, or a built-in model's id.")
    ] = "default",
    pattern: Pattern = None,
    encoding: Encoding = None,
    labels: Annotated[
        Literal["auto", "paths"], Option(help="paths takes folders of one name for one person.")
    ] = "auto",
    splits: Annotated[int, Option(min=1, help="How many random splits.")] = 10,
    json_file: Annotated[
        Path | None, Option("--json", dir_okay=False, help="Write every figure here.")
    ] = None,
    html_file: Annotated[
        Path | None, Option("--html", dir_okay=False, help="Write a report with plots here.")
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
    from reidserve.evaluation.report import table

    method = run.method_named(preset, settings.sources)
    extractor = Extractor(settings.sources)
    options = ImportOptions(labels=labels, pattern=pattern or None, encoding=encoding or None)
    with progress_bar() as progress, open_dataset(path, options) as dataset:
        report = run.evaluate(dataset, method, extractor, splits, progress)

    say(
        f"{report.method} on {report.dataset}: {report.images} images of {report.people} people "
        f"from {report.cameras} known cameras. {report.protocol}"
    )
    header, *rows = table(report)
    print_table(header, rows)
    if report.skipped:
        say(f"Files left out: {len(report.skipped)}. The first is {report.skipped[0]}")
    if json_file:
        json_file.write_text(report.model_dump_json(indent=1), "utf-8")
    if html_file:
        html_file.write_text(html.render(report), "utf-8")


def paper(
    paths: Annotated[list[Path], Argument(help="VIPeR, PRID450s and CUHK01, as folders or zips.")],
    output: Annotated[
        Path, Option(file_okay=False, help="The folder for the page and its figures.")
    ] = Path("paper-results"),
    splits: Annotated[int, Option(min=1, help="How many random splits.")] = 10,
) -> None:
    """Repeat the paper's Tables 3 to 6 and Figures 5 to 9.

    Each split's figures are kept in OUTPUT/splits, so a run that is broken off resumes.
    """
    settings = read_settings()

    from reidserve.cues.extractor import Extractor
    from reidserve.datasets.reading import open_dataset
    from reidserve.evaluation.paper.document import write_document
    from reidserve.evaluation.paper.study import read_results, run_study
    from reidserve.matching.presets import preset

    extractor = Extractor(settings.sources)
    recipe = preset("paper", settings.sources)
    for path in paths:
        with progress_bar() as progress, open_dataset(path) as dataset:
            run_study(dataset, recipe, extractor, splits, output / "splits", progress)
    print(write_document(read_results(output / "splits"), output))
