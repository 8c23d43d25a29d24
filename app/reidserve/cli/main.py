"""The `reid` command."""

import sys

import typer

from reidserve.cli.demo import demo
from reidserve.cli.evaluate import evaluate
from reidserve.cli.paper import paper
from reidserve.cli.serve import serve
from reidserve.errors import ReidError


def build_cli() -> typer.Typer:
    cli = typer.Typer(
        help="Person re-identification as a service.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (serve, demo, evaluate, paper):
        cli.command()(command)
    return cli


def main() -> None:
    """Run a command. What the user can put right is reported in one line, with status 1."""
    try:
        build_cli()(prog_name="reid")
    except (ReidError, OSError) as error:
        sys.exit(f"error: {error}")
