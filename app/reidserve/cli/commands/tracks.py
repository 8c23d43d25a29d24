"""`reid tracks`."""

from itertools import islice
from typing import Annotated

from typer import Argument, Option

from reidserve.cli.commands.galleries import print_affected_models, warn_of_unknown_camera
from reidserve.cli.options import AsJson, GalleryName, Limit, ServerCommands, Yes, ask
from reidserve.cli.output import counted, print_fields, print_json, print_records, say
from reidserve.client import Client
from reidserve.errors import ReidError

tracks = ServerCommands("List, label and erase tracks, and show a person's route.")

TrackId = Annotated[str, Argument(help="The track's id, as a list or a search shows it.")]

_COLUMNS = ("id", "camera", "track_id", "identity", "first_seen", "last_seen", "image_count")


@tracks.connected("list")
def list_tracks(
    client: Client,
    gallery: GalleryName,
    identity: Annotated[str | None, Option(help="Only this person's.")] = None,
    camera: Annotated[str | None, Option(help="Only this camera's.")] = None,
    unlabelled: Annotated[bool, Option("--unlabelled", help="Only unnamed ones.")] = False,
    start: Annotated[
        str | None, Option("--captured-from", help="Only those seen since this time.")
    ] = None,
    end: Annotated[
        str | None, Option("--captured-before", help="Only those seen before this time.")
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List a gallery's tracks."""
    found = client.tracks(
        gallery,
        identity=identity,
        camera=camera,
        unlabelled=unlabelled,
        captured_from=start,
        captured_before=end,
    )
    shown = list(islice(found, limit))
    print_records(shown, _COLUMNS, as_json)
    if camera and not shown:
        warn_of_unknown_camera(client, gallery, camera)


@tracks.connected()
def show(client: Client, gallery: GalleryName, track: TrackId, as_json: AsJson = False) -> None:
    """Show a track and its images."""
    found, images = client.track(gallery, track), list(client.track_images(gallery, track))
    if as_json:
        print_json(dict(found) | {"images": images})
        return
    print_fields(**{column: getattr(found, column) for column in _COLUMNS})
    say("")
    print_records(images, ("id", "filename", "captured_at", "frame", "box"), as_json=False)


@tracks.connected()
def label(
    client: Client,
    gallery: GalleryName,
    track: TrackId,
    name: Annotated[str | None, Argument(help="The person's name.")] = None,
    clear: Annotated[bool, Option("--clear", help="Take its name away.")] = False,
) -> None:
    """Name all images of a track."""
    if clear == (name is not None):
        raise ReidError("Give either a name or --clear.")
    changed = client.label_track(gallery, track, name)
    images = counted(changed.image_count, "image")
    say(f"Track {changed.id}, of {images}, is now {changed.identity or 'unlabelled'}.")


@tracks.connected()
def erase(client: Client, gallery: GalleryName, track: TrackId, yes: Yes = False) -> None:
    """Erase a track with its images."""
    images = counted(client.track(gallery, track).image_count, "image")
    ask(f"Erase track {track} and its {images}?", yes)
    erasure = client.erase_track(gallery, track)
    say(f"Erased track {track} and its {images}.")
    print_affected_models(erasure)


@tracks.connected()
def route(
    client: Client,
    gallery: GalleryName,
    name: Annotated[str, Argument(help="The person's name.")],
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List a person's tracks in time order."""
    columns = ("first_seen", "last_seen", "camera", "id", "image_count")
    print_records(islice(client.route(gallery, name), limit), columns, as_json)
