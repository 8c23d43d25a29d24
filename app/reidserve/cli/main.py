"""The `reid` command."""

import io
import pkgutil
import sys

import typer

from reidserve.cli.output import plain, say_on_stderr, with_flags
from reidserve.errors import BadDatasetError, ReidError

_LOCAL_COMMANDS = {
    "serve": "serve:serve",
    "worker": "serve:worker",
    "backup": "backups:backup",
    "restore": "backups:restore",
    "demo": "demo:demo",
    "evaluate": "evaluate:evaluate",
    "paper": "evaluate:paper",
}
_SERVER_COMMANDS = {
    "import": "import_export:import_images",
    "search": "search:search",
    "detect": "detection:detect",
    "verify": "search:verify",
    "confirm": "search:confirm",
    "undo": "search:undo",
    "train": "models:train",
    "export": "import_export:export",
    "audit": "audit:audit",
    "galleries": "galleries:galleries",
    "tracks": "tracks:tracks",
    "models": "models:models",
    "jobs": "jobs:jobs",
    "keys": "keys:keys",
    "expiry": "expiry:expiry",
}
_COMMANDS = _LOCAL_COMMANDS | _SERVER_COMMANDS
"""Each command's function or group, as `module:name` in `commands`."""

_USAGE_STATUS = 2


def build_cli(wanted: str | None = None) -> typer.Typer:
    """The command line. If `wanted` is a command, only its module is imported, to start faster."""
    cli = typer.Typer(
        help="Person re-identification as a service.",
        callback=lambda: None,  # Without one, Typer would make a single command the whole program.
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in [wanted] if wanted in _COMMANDS else _COMMANDS:
        command = pkgutil.resolve_name(f"reidserve.cli.commands.{_COMMANDS[name]}")
        panel = "With a running server" if name in _SERVER_COMMANDS else None
        if isinstance(command, typer.Typer):
            cli.add_typer(command, name=name, rich_help_panel=panel)
        else:
            cli.command(name, rich_help_panel=panel)(command)
    return cli


def main(arguments: list[str] | None = None) -> None:
    """Run a command. An error that the user can correct is reported in one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For what the terminal cannot show.
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        status = build_cli(*arguments[:1])(arguments, prog_name="reid", standalone_mode=False)
    except BadDatasetError as error:
        sys.exit(f"error: {plain(with_flags(str(error)))}")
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
            say_on_stderr(f"error: {fault.rstrip('.')}. See --help.")
        status = _USAGE_STATUS
    if status:
        sys.exit(status)
