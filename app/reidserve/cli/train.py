"""`reid train`."""

from typing import Annotated

import typer

from reidserve.cli.options import AsJson, Wait, connected
from reidserve.cli.outcomes import follow
from reidserve.client import Client
from reidserve.errors import ReidError


@connected
def train(
    client: Client,
    galleries: Annotated[list[str], typer.Argument(help="Whose labelled images to train on.")],
    preset: Annotated[str, typer.Option(help="Which representations to learn.")] = "default",
    activate_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GALLERY",
            help="A gallery to switch to the new model. Repeat for several.",
            show_default="those trained on",
        ),
    ] = None,
    no_activate: Annotated[bool, typer.Option("--no-activate", help="Switch no gallery.")] = False,
    shared_identities: Annotated[
        bool, typer.Option("--shared-identities", help="One name in two galleries is one person.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Switch even to a worse model, or despite wrong labels.")
    ] = False,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Tune the network too. It pays on large sites.")
    ] = False,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Train a model on labelled images, and switch galleries to it if it passes the checks."""
    if no_activate and activate_on:
        raise ReidError("Give either --activate-on or --no-activate.")
    job_id = client.train(
        galleries,
        preset,
        [] if no_activate else activate_on or galleries,
        shared_identities=shared_identities,
        force=force,
        fine_tune=fine_tune,
    )
    follow(client, job_id, wait, as_json)
