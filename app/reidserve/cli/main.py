"""The `reid` command."""

import io
import sys

import typer

from reidserve.cli.archives import export, import_images
from reidserve.cli.audit import audit
from reidserve.cli.backups import backup, restore
from reidserve.cli.demo import demo
from reidserve.cli.evaluate import evaluate
from reidserve.cli.expiry import expiry
from reidserve.cli.feedback import confirm, undo
from reidserve.cli.galleries import galleries
from reidserve.cli.jobs import jobs
from reidserve.cli.keys import keys
from reidserve.cli.models import models
from reidserve.cli.output import plain
from reidserve.cli.paper import paper
from reidserve.cli.search import search, verify
from reidserve.cli.serve import serve, worker
from reidserve.cli.train import train
from reidserve.errors import ReidError

_SERVED = "With a running server"
_USAGE_STATUS = 2


def build_cli() -> typer.Typer:
    cli = typer.Typer(
        help="Person re-identification as a service.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (serve, worker, backup, restore, demo, evaluate, paper):
        cli.command()(command)
    cli.command("import", rich_help_panel=_SERVED)(import_images)
    for served in (search, verify, confirm, undo, train, export, audit):
        cli.command(rich_help_panel=_SERVED)(served)
    for name, group in {
        "galleries": galleries,
        "models": models,
        "jobs": jobs,
        "keys": keys,
        "expiry": expiry,
    }.items():
        cli.add_typer(group, name=name, rich_help_panel=_SERVED)
    return cli


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What the user can put right is reported in one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For what the terminal cannot show.
    try:
        status = build_cli()(arguments, prog_name="reid", standalone_mode=False)
    except (ReidError, OSError) as error:
        sys.exit(f"error: {plain(error)}")
    except UnicodeEncodeError as error:
        sys.exit(
            f"error: {plain(error.object[:80])} is not text in this terminal's encoding. "
            "Use a UTF-8 locale, such as LC_ALL=C.UTF-8."
        )
    except typer.Abort:
        sys.exit("Nothing was changed.")
    except typer.TyperException as error:
        if fault := error.format_message():  # Without one, the help has been shown.
            print(f"error: {plain(fault).rstrip('.')}. See --help.", file=sys.stderr)
        status = _USAGE_STATUS
    if status:
        sys.exit(status)
