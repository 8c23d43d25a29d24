"""`reid galleries`."""

from http import HTTPStatus
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from reidserve.cli.options import AsJson, GalleryName, Limit, ServerCommands, Yes, ask
from reidserve.cli.output import (
    counted,
    print_fields,
    print_json,
    print_records,
    say,
    say_on_stderr,
)
from reidserve.client import Client, ServiceError
from reidserve.client.results import Erasure
from reidserve.errors import ReidError

galleries = ServerCommands("List, create, look into and delete galleries.")


@galleries.connected("list")
def list_galleries(client: Client, as_json: AsJson = False) -> None:
    """List the galleries."""
    print_records(client.galleries(), ("name", "image_count", "model_id", "created_at"), as_json)


@galleries.connected()
def create(client: Client, gallery: GalleryName) -> None:
    """Create a gallery. One that exists is left as it is."""
    made = client.create_gallery(gallery)
    say(f"Gallery {made.name} has {counted(made.image_count, 'image')}, on {made.model_id}.")


@galleries.connected()
def show(client: Client, gallery: GalleryName, as_json: AsJson = False) -> None:
    """Show a gallery's size, cameras and model."""
    found, census = client.gallery(gallery), client.census(gallery)
    if as_json:
        print_json(dict(found) | dict(census))
        return
    cameras = ", ".join(f"{name} ({count:,})" for name, count in census.cameras.items())
    print_fields(
        gallery=found.name,
        images=f"{found.image_count:,}, of which {census.labelled_count:,} labelled",
        people=census.identity_count,
        cameras=cameras or None,
        model=found.model_id,
        previous_model=found.previous_model_id,
        images_kept=_period(found.retention_days),
        created=found.created_at,
    )


@galleries.connected()
def people(
    client: Client,
    gallery: GalleryName,
    contains: Annotated[str | None, Option(help="Only names with this text.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List a gallery's people."""
    found = islice(client.identities(gallery, contains=contains), limit)
    print_records(found, ("name", "image_count", "cover_image_id"), as_json)


@galleries.connected()
def images(
    client: Client,
    gallery: GalleryName,
    identity: Annotated[str | None, Option(help="Only this person's.")] = None,
    camera: Annotated[str | None, Option(help="Only this camera's.")] = None,
    unlabelled: Annotated[bool, Option("--unlabelled", help="Only unnamed ones.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List a gallery's images."""
    found = client.images(gallery, identity=identity, camera=camera, unlabelled=unlabelled)
    shown = list(islice(found, limit))
    columns = ("id", "filename", "identity", "camera", "track_id", "captured_at", "track")
    print_records(shown, columns, as_json)
    if camera and not shown:
        warn_of_unknown_camera(client, gallery, camera)


def warn_of_unknown_camera(client: Client, gallery: str, camera: str) -> None:
    if camera not in (known := client.census(gallery).cameras):
        cameras = ", ".join(known) or "none"
        say_on_stderr(f"warning: No image is from camera {camera!r}. The cameras are: {cameras}.")


@galleries.connected()
def confirmations(
    client: Client, gallery: GalleryName, limit: Limit = None, as_json: AsJson = False
) -> None:
    """List a gallery's confirmed matches, newest first."""
    found = islice(client.confirmations(gallery, newest_first=True), limit)
    print_records(found, ("id", "probe_id", "result_id", "identity", "created_at"), as_json)


@galleries.connected()
def retain(
    client: Client,
    gallery: GalleryName,
    days: Annotated[
        int | None, Option(min=1, help="Erase each image this long after it was stored.")
    ] = None,
    forever: Annotated[bool, Option("--forever", help="Erase none by age.")] = False,
    yes: Yes = False,
) -> None:
    """Set how long a gallery keeps its images."""
    if forever == bool(days):
        raise ReidError("Give either --days or --forever.")
    if days:
        ask(f"Erase the images of {gallery} that are over {counted(days, 'day')} old?", yes)
    changed = client.set_retention(gallery, days)
    say(f"Gallery {changed.name} keeps its images {_period(changed.retention_days)}.")


@galleries.connected()
def delete(client: Client, gallery: GalleryName, yes: Yes = False) -> None:
    """Delete a gallery with its images."""
    images = counted(client.gallery(gallery).image_count, "image")
    ask(f"Delete gallery {gallery} and its {images}?", yes)
    erasure = client.delete_gallery(gallery)
    say(f"Deleted gallery {gallery} and its {images}.")
    print_affected_models(erasure)


@galleries.connected()
def erase(
    client: Client,
    gallery: GalleryName,
    name: Annotated[str, Argument(help="The person's name.")],
    yes: Yes = False,
) -> None:
    """Erase a person with their images and whole tracks."""
    try:
        images = counted(client.identity(gallery, name).image_count, "image")
    except ServiceError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        images = counted(0, "image")  # A model may still have learned from them.
    ask(f"Erase {name} and their {images}?", yes)
    erasure = client.erase_identity(gallery, name)
    say(f"Erased {name} and their {counted(erasure.image_count, 'image') if erasure else images}.")
    print_affected_models(erasure)


def _period(days: int | None) -> str:
    return f"for {counted(days, 'day')}" if days else "for ever"


def print_affected_models(erasure: Erasure | None) -> None:
    if erasure and erasure.models:
        say(f"Models trained on these images remain: {', '.join(erasure.models)}.")
        say("`reid models delete ID` erases one, once no gallery uses it.")
    if erasure and erasure.jobs:
        say(f"Running jobs may still learn from them: {', '.join(erasure.jobs)}.")
