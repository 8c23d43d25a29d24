"""`reid confirm` and `reid undo`."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer

from reidserve.cli.options import (
    AsJson,
    FormatOfBoxes,
    GalleryName,
    StoredProbe,
    Yes,
    ask,
    check_one_probe,
    connected,
    parse_boxes,
    parse_metadata,
)
from reidserve.cli.output import print_json, say
from reidserve.client import Client


@connected
def confirm(
    client: Client,
    gallery: GalleryName,
    result_id: Annotated[str, typer.Argument(help="The result's image, as search shows it.")],
    file: Annotated[Path | None, typer.Argument(help="The probe.")] = None,
    image_id: StoredProbe = None,
    box: Annotated[
        str | None, typer.Option(metavar="L,T,R,B", help="Where the probe is in a frame.")
    ] = None,
    box_format: FormatOfBoxes = "xyxy",
    identity: Annotated[
        str | None, typer.Option(help="The name to give, if neither image has one.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="The probe's camera.")] = None,
    track_id: Annotated[str | None, typer.Option(help="The probe's track.")] = None,
    captured_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The probe's time, as ISO 8601.")
    ] = None,
    external_id: Annotated[str | None, typer.Option(help="Your own id for the probe.")] = None,
    metadata: Annotated[
        str | None, typer.Option(metavar="JSON", help="The probe's metadata.")
    ] = None,
    move: Annotated[
        bool, typer.Option("--move", help="Let a stored probe leave another identity.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Store a probe as the same person as a result, so that training has the pair."""
    check_one_probe(file, image_id)
    [edges] = parse_boxes([box]) if box else [None]
    # A key made from the crop lets the command be repeated without storing the probe twice.
    key = hashlib.sha256(f"{edges}".encode() + file.read_bytes()).hexdigest() if file else None
    done = client.confirm(
        gallery,
        result_id,
        file,
        image_id=image_id,
        box=edges,
        box_format=box_format,
        move=move,
        upload_key=key,
        identity=identity,
        camera=camera,
        track_id=track_id,
        captured_at=captured_at,
        external_id=external_id,
        metadata=parse_metadata(metadata),
    )
    if as_json:
        print_json(done)
    else:
        say(
            f"Confirmation {done.id}: images {done.probe_id} and {done.result_id} "
            f"are {done.identity}."
        )


@connected
def undo(
    client: Client,
    gallery: GalleryName,
    confirmation_id: Annotated[str, typer.Argument(help="As confirm printed it.")],
    yes: Yes = False,
) -> None:
    """Take a confirmation back."""
    ask(f"Undo confirmation {confirmation_id}, and delete the probe if it stored one?", yes)
    client.undo(gallery, confirmation_id)
    say(f"Undid confirmation {confirmation_id}.")
