"""`reid train` and `reid models`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reidserve.cli.display.job_results import follow_job, print_validation
from reidserve.cli.options import (
    AsJson,
    GalleryName,
    Overwrite,
    ServerCommands,
    Wait,
    Yes,
    ask,
    connected,
)
from reidserve.cli.output import percent, print_fields, print_json, print_result, print_table, say
from reidserve.client import Client
from reidserve.client.results import Gallery, Model
from reidserve.errors import ReidError

models = ServerCommands("List, switch, roll back, export, import and delete models.")

ModelId = Annotated[str, Argument(help="The model's id.")]


@connected
def train(
    client: Client,
    galleries: Annotated[list[str], Argument(help="Whose labelled images to train on.")],
    preset: Annotated[str, Option(help="Which representations to learn.")] = "default",
    activate_on: Annotated[
        list[str] | None,
        Option(
            metavar="GALLERY",
            help="A gallery to switch to the new model. Repeat for several.",
            show_default="those trained on",
        ),
    ] = None,
    no_activate: Annotated[bool, Option("--no-activate", help="Switch no gallery.")] = False,
    shared_identities: Annotated[
        bool, Option("--shared-identities", help="One name in two galleries is one person.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Switch even to a worse model, or despite wrong labels.")
    ] = False,
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Tune the network too. It pays on large sites.")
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
    follow_job(client, job_id, wait, as_json)


@models.connected("list")
def list_models(client: Client, as_json: AsJson = False) -> None:
    """List the models, and the galleries that each serves."""
    found = list(client.models())
    if as_json:
        print_json(found)
        return
    galleries = list(client.galleries())
    rows = [_fields(model, galleries) for model in found]
    print_table(list(rows[0]), (list(row.values()) for row in rows))


@models.connected()
def show(client: Client, model_id: ModelId, as_json: AsJson = False) -> None:
    """Show a model and its validation figures."""
    model = client.model(model_id)
    if as_json:
        print_json(model)
    else:
        print_fields(**_fields(model, list(client.galleries())))
        print_validation(model)


@models.connected()
def switch(
    client: Client,
    gallery: GalleryName,
    model_id: ModelId,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Move a gallery to a model. The old one serves until that is done."""
    follow_job(client, client.switch(gallery, model_id), wait, as_json)


@models.connected()
def rollback(
    client: Client, gallery: GalleryName, wait: Wait = True, as_json: AsJson = False
) -> None:
    """Move a gallery back to the model that it last left."""
    follow_job(client, client.rollback(gallery), wait, as_json)


@models.connected()
def export(
    client: Client,
    model_id: ModelId,
    file: Annotated[Path, Argument(help="The zip file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Save a trained model, for another server."""
    client.export_model(model_id, file, overwrite=overwrite)
    say(f"Wrote {file}.")


@models.connected("import")
def import_model(
    client: Client,
    file: Annotated[Path, Argument(help="A model's export.")],
    as_json: AsJson = False,
) -> None:
    """Add an exported model. No gallery is switched."""
    model = client.import_model(file)
    print_result(model, as_json, f"Imported as {model.id}.")


@models.connected()
def delete(client: Client, model_id: ModelId, yes: Yes = False) -> None:
    """Erase a model that serves no gallery, and with it what it has learned."""
    client.model(model_id)  # A wrong id is refused before the question.
    left = ", ".join(each.name for each in client.galleries() if each.previous_model_id == model_id)
    ask(f"Erase {model_id}{f', to which {left} can roll back' if left else ''}?", yes)
    client.delete_model(model_id)
    say(f"Erased {model_id}.")


def _fields(model: Model, galleries: list[Gallery]) -> dict[str, object]:
    served = ", ".join(gallery.name for gallery in galleries if gallery.model_id == model.id)
    return {
        "model": model.id,
        "preset": "built in" if model.builtin else model.preset,
        "people": None if model.builtin else model.people_count,
        "rank 1": percent(model.validation.rank1) if model.validation else None,
        "held out": model.validation.people if model.validation else None,
        "serves": served or None,
        "created": model.created_at,
    }
