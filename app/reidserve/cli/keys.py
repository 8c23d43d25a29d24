"""`reid keys`."""

import sys

import typer

from reidserve.cli.options import DataDir, Url
from reidserve.cli.output import plain, say
from reidserve.client.discovery import find_access

keys = typer.Typer(help="Show the API key.", no_args_is_help=True)


@keys.command()
def show(url: Url = None, data_dir: DataDir = None) -> None:
    """Print the key that commands use, and on standard error where it comes from."""
    access = find_access(url, data_dir)
    print(plain(f"From {access.key_source}, for {access.url}:"), file=sys.stderr)
    say(access.key)
