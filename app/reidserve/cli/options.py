"""Arguments and options that several commands share."""

import inspect
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper
from pathlib import Path
from typing import Annotated, Any

import typer

from reidserve.cli.output import plain
from reidserve.client import connect
from reidserve.errors import ReidError
from reidserve.imaging.boxes import BoxFormat, Numbers, parse_box

GalleryName = Annotated[str, typer.Argument(help="The gallery's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]
Wait = Annotated[bool, typer.Option(help="Wait for the job, or only print its id.")]
Limit = Annotated[int | None, typer.Option(min=1, help="The most rows to show.")]
Boxes = Annotated[
    list[str] | None,
    typer.Option("--box", metavar="L,T,R,B", help="Where the person is in a frame."),
]
FormatOfBoxes = Annotated[
    BoxFormat,
    typer.Option(
        help="Corners, corner and size, or centre and size. With n, in shares of the frame."
    ),
]
StoredProbe = Annotated[
    str | None, typer.Option(help="A stored image as the probe, in place of a file.")
]

Url = Annotated[
    str | None,
    typer.Option(
        help="The server's address.",
        show_default="REID_URL, else http://127.0.0.1:8000",
        rich_help_panel="Server",
    ),
]
DataDir = Annotated[
    Path | None,
    typer.Option(
        help="A local server's data folder, which holds its key.",
        show_default="REID_DATA_DIR, else reid-data",
        rich_help_panel="Server",
    ),
]


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a client as its first argument, and the options that find the server."""

    def run(*, url: Url = None, data_dir: DataDir = None, **arguments: Any) -> None:
        with connect(url, data_dir) as client:
            command(client, **arguments)

    _, *own = inspect.signature(command).parameters.values()
    *added, _ = inspect.signature(run).parameters.values()
    update_wrapper(run, command)
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    return run


def check_one_probe(file: object, image_id: str | None) -> None:
    if bool(file) == bool(image_id):
        raise ReidError("Give the probe either as a file or with --image-id.")


def parse_boxes(texts: list[str] | None) -> list[Numbers]:
    boxes = []
    for text in texts or ():
        try:
            boxes.append(parse_box(text))
        except ValueError as error:
            raise ReidError(f"{text!r} is no box: {error}.") from None
    return boxes


def parse_metadata(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    with suppress(ValueError):
        if isinstance(metadata := json.loads(text), dict):
            return metadata
    raise ReidError(f"""{text!r} is no JSON object. Write --metadata as '{{"floor": 2}}'.""")


def ask(question: str, yes: bool) -> None:
    """Go on only with the user's consent."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise ReidError(f"{question} There is no terminal to ask on, so add --yes.")
    typer.confirm(plain(question), abort=True, err=True)
