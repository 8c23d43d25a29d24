"""`reid keys`."""

import sys
from typing import Annotated

import typer

from reidserve.cli.options import AsJson, DataDir, Url, Yes, ask, connected
from reidserve.cli.output import plain, print_json, print_records, say
from reidserve.client import Client
from reidserve.client.discovery import find_access
from reidserve.roles import Role

keys = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@keys.command()
def show(url: Url = None, data_dir: DataDir = None) -> None:
    """Print the key that commands use, and on standard error where it comes from."""
    access = find_access(url, data_dir)
    print(plain(f"From {access.key_source}, for {access.url}:"), file=sys.stderr)
    say(access.key)


@keys.command()
@connected
def create(
    client: Client,
    name: Annotated[str, typer.Argument(help="What the key is for.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = "search",
    gallery: Annotated[
        list[str] | None,
        typer.Option(help="Limit it to this gallery. Repeat for several.", show_default="all"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Create a key and print it. It cannot be shown again."""
    key = client.create_key(name, role, gallery or None)
    if as_json:
        print_json(key)
        return
    reach = ", ".join(key.galleries or ["all galleries"])
    print(plain(f"Key {key.id}, {key.role} on {reach}. It is shown only now:"), file=sys.stderr)
    say(key.secret)


@keys.command("list")
@connected
def list_keys(client: Client, as_json: AsJson = False) -> None:
    """List the keys that have been created. One without galleries reaches all."""
    columns = ("id", "name", "role", "galleries", "created_at", "revoked_at")
    print_records(client.keys(), columns, as_json)


@keys.command()
@connected
def revoke(
    client: Client, key_id: Annotated[str, typer.Argument(help="The key's id.")], yes: Yes = False
) -> None:
    """Revoke a key for good."""
    ask(f"Revoke key {key_id}?", yes)
    client.revoke_key(key_id)
    say(f"Revoked key {key_id}.")
