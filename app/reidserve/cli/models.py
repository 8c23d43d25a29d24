"""`reid models`."""

from pathlib import Path
from typing import Annotated

import typer

from reidserve.cli.options import AsJson, GalleryName, Overwrite, Wait, Yes, ask, connected
from reidserve.cli.outcomes import follow, print_validation
from reidserve.cli.output import percent, print_fields, print_json, print_table, say
from reidserve.client import Client
from reidserve.client.results import Gallery, Model

models = typer.Typer(
    help="List, switch, roll back, export, import and delete models.", no_args_is_help=True
)

ModelId = Annotated[str, typer.Argument(help="The model's id.")]


@models.command("list")
@connected
def list_models(client: Client, as_json: AsJson = False) -> None:
    """List the models, and the galleries that each serves."""
    found = list(client.models())
    if as_json:
        print_json(found)
        return
    galleries = list(client.galleries())
    rows = [_fields(model, galleries) for model in found]
    print_table(list(rows[0]), (list(row.values()) for row in rows))


@models.command()
@connected
def show(client: Client, model_id: ModelId, as_json: AsJson = False) -> None:
    """Show a model and its validation figures."""
    model = client.model(model_id)
    if as_json:
        print_json(model)
    else:
        print_fields(_fields(model, list(client.galleries())))
        print_validation(model)


@models.command()
@connected
def switch(
    client: Client,
    gallery: GalleryName,
    model_id: ModelId,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Move a gallery to a model. The old one serves until that is done."""
    follow(client, client.switch(gallery, model_id), wait, as_json)


@models.command()
@connected
def rollback(
    client: Client, gallery: GalleryName, wait: Wait = True, as_json: AsJson = False
) -> None:
    """Move a gallery back to the model that it last left."""
    follow(client, client.rollback(gallery), wait, as_json)


@models.command()
@connected
def export(
    client: Client,
    model_id: ModelId,
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Save a trained model, for another server."""
    client.export_model(model_id, file, overwrite=overwrite)
    say(f"Wrote {file}.")


@models.command("import")
@connected
def import_model(
    client: Client,
    file: Annotated[Path, typer.Argument(help="A model's export.")],
    as_json: AsJson = False,
) -> None:
    """Add an exported model. No gallery is switched."""
    model = client.import_model(file)
    if as_json:
        print_json(model)
    else:
        say(f"Imported as {model.id}.")


@models.command()
@connected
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
