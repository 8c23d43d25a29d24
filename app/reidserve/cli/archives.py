"""`reid import` and `reid export`."""

from pathlib import Path
from typing import Annotated

import typer

from reidserve.cli.options import AsJson, GalleryName, Overwrite, connected
from reidserve.cli.output import counted, print_json, say
from reidserve.cli.progress import progress_bar
from reidserve.client import Client, import_path
from reidserve.datasets.importing import LabelSource, Summary
from reidserve.errors import ReidError


@connected
def import_images(
    client: Client,
    gallery: GalleryName,
    path: Annotated[Path, typer.Argument(help="A folder, a zip or a tar of person crops.")],
    labels: Annotated[
        LabelSource, typer.Option(help="auto reads a CSV if there is one, else the paths.")
    ] = "auto",
    time_format: Annotated[
        str | None, typer.Option(help="How the CSV writes times, such as '%d/%m/%Y %H:%M'.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a folder or an archive to a gallery, which is created if need be.

    Run it again after a break: it sends only what is missing.
    """
    with progress_bar() as progress:
        summary = import_path(client, gallery, path, labels, time_format, progress)
    if as_json:
        print_json(summary)
    else:
        _print_summary(gallery, summary)
    if not summary.images:
        raise ReidError(f"No image of {path} could be stored. Each skipped file has its reason.")


@connected
def export(
    client: Client,
    gallery: GalleryName,
    file: Annotated[Path, typer.Argument(help="The tar file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Save a gallery's images and labels, in a form that import reads back."""
    client.export_gallery(gallery, file, overwrite=overwrite)
    say(f"Wrote {file}.")


def _print_summary(gallery: str, summary: Summary) -> None:
    say(
        f"Imported {counted(summary.images, 'image')} of "
        f"{counted(summary.people, 'person', 'people')} from "
        f"{counted(summary.cameras, 'known camera')} into {gallery} (layout: {summary.layout})."
    )
    if summary.already_stored:
        say(f"Already in the gallery: {summary.already_stored:,} of them.")
    if summary.ignored_columns:
        say(f"Ignored columns: {', '.join(summary.ignored_columns)}")
    if summary.skipped:
        say(f"Skipped {counted(len(summary.skipped), 'file')}:")
    for skipped in summary.skipped:
        say(f"  {skipped}")
