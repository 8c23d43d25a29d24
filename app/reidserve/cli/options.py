"""Arguments and options that several commands share."""

import inspect
import sys
from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, confirm

from reidserve.cli.output import plain
from reidserve.client import connect
from reidserve.errors import ReidError

GalleryName = Annotated[str, Argument(help="The gallery's name.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]
Wait = Annotated[bool, Option(help="Wait for the job, or only print its id.")]
Limit = Annotated[int | None, Option(min=1, help="The most rows to show.")]

Url = Annotated[
    str | None,
    Option(
        help="The server's address.",
        show_default="REID_URL, else http://127.0.0.1:8000",
        rich_help_panel="Server",
    ),
]
DataDir = Annotated[
    Path | None,
    Option(
        help="A local server's data folder, which holds its key.",
        show_default="REID_DATA_DIR, else reid-data",
        rich_help_panel="Server",
    ),
]


Pattern = Annotated[
    str | None,
    Option(help="Where the paths hold the labels, such as '{camera}/{identity}/{track}/*'."),
]
Encoding = Annotated[
    str | None, Option(help="Of an archive's names and a CSV, if not UTF-8, such as cp850.")
]

_SHEET_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def sheet_format(sheet: Path) -> str:
    """Pillow's name for the format that `--sheet` asks for."""
    if sheet.suffix.lower() not in _SHEET_FORMATS:
        raise ReidError(f"The sheet {sheet} is a picture. End its name in .png or .jpg.")
    return _SHEET_FORMATS[sheet.suffix.lower()]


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


class ServerCommands(Typer):
    """A group of commands, such as `reid jobs`, that call a running server."""

    def __init__(self, description: str) -> None:
        super().__init__(help=description, no_args_is_help=True)

    def connected(self, name: str | None = None) -> Callable[[Callable[..., None]], object]:
        """Add a command that takes a client as its first argument."""
        return lambda command: self.command(name)(connected(command))


def ask(question: str, yes: bool) -> None:
    """Ask the user to confirm, unless `yes` is set. A refusal aborts the command."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise ReidError(f"{question} There is no terminal to ask on, so add --yes.")
    confirm(plain(question), abort=True, err=True)
