"""`reid keys`."""

from typing import Annotated

from typer import Argument, Option

from reidserve.cli.options import AsJson, DataDir, ServerCommands, Url, Yes, ask
from reidserve.cli.output import print_json, print_records, say, say_on_stderr
from reidserve.client import Client
from reidserve.client.discovery import find_access
from reidserve.roles import Role

keys = ServerCommands("Create, list and revoke API keys.")


@keys.command()
def show(url: Url = None, data_dir: DataDir = None) -> None:
    """Print the key that commands use, and on standard error where it comes from."""
    access = find_access(url, data_dir)
    say_on_stderr(f"From {access.key_source}, for {access.url}:")
    say(access.key)


@keys.connected()
def create(
    client: Client,
    name: Annotated[str, Argument(help="What the key is for.")],
    role: Annotated[Role, Option(help="What it may do.")] = "search",
    gallery: Annotated[
        list[str] | None,
        Option(help="Limit it to this gallery. Repeat for several.", show_default="all"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Create a key and print it. It cannot be shown again."""
    key = client.create_key(name, role, gallery or None)
    if as_json:
        print_json(key)
        return
    scope = ", ".join(key.galleries or ["all galleries"])
    say_on_stderr(f"Key {key.id}, {key.role} on {scope}. It is shown only now:")
    say(key.secret)


@keys.connected("list")
def list_keys(client: Client, as_json: AsJson = False) -> None:
    """List the keys that have been created. One without galleries reaches all."""
    columns = ("id", "name", "role", "galleries", "created_at", "revoked_at")
    print_records(client.keys(), columns, as_json)


@keys.connected()
def revoke(
    client: Client, key_id: Annotated[str, Argument(help="The key's id.")], yes: Yes = False
) -> None:
    """Revoke a key for good."""
    ask(f"Revoke key {key_id}?", yes)
    client.revoke_key(key_id)
    say(f"Revoked key {key_id}.")
