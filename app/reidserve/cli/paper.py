"""`reid paper`."""

from pathlib import Path
from typing import Annotated

import typer

from reidserve.cli.progress import progress_bar
from reidserve.settings import read_settings


def paper(
    paths: Annotated[
        list[Path], typer.Argument(help="VIPeR, PRID450s and CUHK01, as folders or zips.")
    ],
    output: Annotated[
        Path, typer.Option(file_okay=False, help="The folder for the page and its figures.")
    ] = Path("paper-results"),
    splits: Annotated[int, typer.Option(min=1, help="How many random splits.")] = 10,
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
