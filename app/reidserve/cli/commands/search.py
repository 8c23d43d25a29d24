"""`reid search` and `reid verify`, and the feedback on results: `reid confirm` and `reid undo`."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from reidserve.cli.commands.detection import Detect, Person, box_of_person, offering_people
from reidserve.cli.display.search_results import print_answer, print_decision, print_explanations
from reidserve.cli.options import AsJson, GalleryName, Overwrite, Yes, ask, connected, sheet_format
from reidserve.cli.output import percent, print_json, print_result, say
from reidserve.client import Client
from reidserve.client.saving import new_file
from reidserve.errors import ReidError
from reidserve.imaging.boxes import Box, BoxFormat, Numbers, parse_box

Boxes = Annotated[
    list[str] | None, Option("--box", metavar="L,T,R,B", help="Where the person is in a frame.")
]
FormatOfBoxes = Annotated[
    BoxFormat,
    Option(help="Corners, corner and size, or centre and size. With n, in shares of the frame."),
]
StoredProbe = Annotated[str | None, Option(help="A stored image as the probe, in place of a file.")]
FalseMatchRate = Annotated[
    float | None,
    Option(help="The share of strangers that may be called a match.", show_default="0.05"),
]


@connected
def search(
    client: Client,
    gallery: GalleryName,
    files: Annotated[list[Path] | None, Argument(help="Crops or photos of one person.")] = None,
    image_id: StoredProbe = None,
    track: Annotated[
        str | None, Option(help="A stored track as the probe, in place of a file.")
    ] = None,
    include_own_track: Annotated[
        bool, Option("--include-own-track", help="Keep a stored probe's track in the results.")
    ] = False,
    probe_camera: Annotated[str | None, Option(help="The camera that took the probe.")] = None,
    box: Boxes = None,
    box_format: FormatOfBoxes = "xyxy",
    person: Person = None,
    detect: Detect = None,
    top_k: Annotated[int, Option("--top-k", "-k", min=1, help="The most results.")] = 10,
    camera: Annotated[
        list[str] | None, Option(help="Keep this camera. Repeat for several.")
    ] = None,
    exclude_camera: Annotated[
        list[str] | None, Option(help="Leave this camera out. Repeat for several.")
    ] = None,
    captured_from: Annotated[
        str | None, Option(metavar="TIME", help="Keep images from this time on.")
    ] = None,
    captured_before: Annotated[
        str | None, Option(metavar="TIME", help="Keep images before this time.")
    ] = None,
    created_after: Annotated[
        str | None, Option(metavar="TIME", help="Keep images that were stored after this time.")
    ] = None,
    metadata: Annotated[
        str | None, Option(metavar="JSON", help="Keep images with all of these entries.")
    ] = None,
    group_by: Annotated[
        Literal["identity", "track", "image"], Option(help="Show each group's best image.")
    ] = "track",
    false_match_rate: FalseMatchRate = None,
    explain: Annotated[
        bool, Option("--explain", help="Say why each result stands where it does.")
    ] = False,
    sheet: Annotated[
        Path | None, Option(help="Also draw the probe and the results in this PNG or JPEG.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Rank a gallery for a probe, and say whether the first result is a match."""
    if sum(map(bool, (files, image_id, track))) != 1:
        raise ReidError("Give the probe either as a file, with --image-id or with --track.")
    picture_format = sheet_format(sheet) if sheet else None
    boxes = _parse_boxes(box)
    if person:
        boxes, box_format = [box_of_person(client, files or [], person, bool(box))], "xyxy"
    with offering_people(files or [], as_json):
        answer = client.search(
            gallery,
            files,
            image_id=image_id,
            track=track,
            include_own_track=include_own_track,
            probe_camera=probe_camera,
            boxes=boxes,
            box_format=box_format,
            detect=detect,
            top_k=top_k,
            camera=camera,
            exclude_camera=exclude_camera,
            captured_from=captured_from,
            captured_before=captured_before,
            created_after=created_after,
            metadata=_parse_metadata(metadata),
            group_by=None if group_by == "image" else group_by,
            false_match_rate=false_match_rate,
            explain=explain,
        )
    if sheet:
        from reidserve.cli.display.contact_sheet import contact_sheet, probe_thumbnails

        if track:
            image_id = client.track(gallery, track).cover_image_id
        if image_id:
            probes = [client.thumbnail(gallery, image_id)]
        else:
            detected = [Box(each) if each else None for each in answer.detected_boxes]
            probes = probe_thumbnails(files or [], detected or [Box(b, box_format) for b in boxes])
        with new_file(sheet, overwrite) as file:
            picture = contact_sheet(client, gallery, probes, answer)
            picture.save(file, picture_format)
    if as_json:
        print_json(answer)
    else:
        print_answer(answer)
        print_explanations(answer)


@connected
def verify(
    client: Client,
    files: Annotated[list[Path], Argument(help="Two crops, or one frame with two boxes.")],
    box: Boxes = None,
    box_format: FormatOfBoxes = "xyxy",
    detect: Detect = None,
    gallery: Annotated[str | None, Option(help="Use this gallery's model.")] = None,
    model: Annotated[
        str | None, Option(help="Or this model.", show_default="the built-in one")
    ] = None,
    false_match_rate: FalseMatchRate = None,
    as_json: AsJson = False,
) -> None:
    """Say whether two images show one person."""
    with offering_people(files, as_json):
        verdict = client.verify(
            *files,
            boxes=_parse_boxes(box),
            box_format=box_format,
            detect=detect,
            gallery=gallery,
            model_id=model,
            false_match_rate=false_match_rate,
        )
    if as_json:
        print_json(verdict)
        return
    print_decision(verdict)
    say(f"Score {verdict.score:.3f}, probability {percent(verdict.probability) or 'unknown'}.")


@connected
def confirm(
    client: Client,
    gallery: GalleryName,
    result_id: Annotated[str, Argument(help="The result's image, as search shows it.")],
    file: Annotated[Path | None, Argument(help="The probe.")] = None,
    image_id: StoredProbe = None,
    box: Annotated[
        str | None, Option(metavar="L,T,R,B", help="Where the probe is in a frame.")
    ] = None,
    box_format: FormatOfBoxes = "xyxy",
    person: Person = None,
    detect: Detect = None,
    identity: Annotated[
        str | None, Option(help="The name to give, if neither image has one.")
    ] = None,
    camera: Annotated[str | None, Option(help="The probe's camera.")] = None,
    track_id: Annotated[str | None, Option(help="The probe's track.")] = None,
    captured_at: Annotated[
        str | None, Option(metavar="TIME", help="The probe's time, as ISO 8601.")
    ] = None,
    external_id: Annotated[str | None, Option(help="Your own id for the probe.")] = None,
    metadata: Annotated[str | None, Option(metavar="JSON", help="The probe's metadata.")] = None,
    move: Annotated[
        bool, Option("--move", help="Let a stored probe leave another identity.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Store a probe as the same person as a result, so that training has the pair."""
    if bool(file) == bool(image_id):
        raise ReidError("Give the probe either as a file or with --image-id.")
    [edges] = _parse_boxes([box]) if box else [None]
    files = [file] if file else []
    if person:
        edges, box_format = box_of_person(client, files, person, bool(box)), "xyxy"
    # A key made from the crop lets the command be repeated without storing the probe twice.
    key = hashlib.sha256(f"{edges}".encode() + file.read_bytes()).hexdigest() if file else None
    with offering_people(files, as_json):
        done = client.confirm(
            gallery,
            result_id,
            file,
            image_id=image_id,
            box=edges,
            box_format=box_format,
            detect=detect,
            move=move,
            upload_key=key,
            identity=identity,
            camera=camera,
            track_id=track_id,
            captured_at=captured_at,
            external_id=external_id,
            metadata=_parse_metadata(metadata),
        )
    text = f"Confirmation {done.id}: images {done.probe_id} and {done.result_id} are"
    print_result(done, as_json, f"{text} {done.identity}.")


@connected
def undo(
    client: Client,
    gallery: GalleryName,
    confirmation_id: Annotated[str, Argument(help="As confirm printed it.")],
    yes: Yes = False,
) -> None:
    """Take a confirmation back."""
    ask(f"Undo confirmation {confirmation_id}, and delete the probe if it stored one?", yes)
    client.undo(gallery, confirmation_id)
    say(f"Undid confirmation {confirmation_id}.")


def _parse_boxes(texts: list[str] | None) -> list[Numbers]:
    boxes = []
    for text in texts or ():
        try:
            boxes.append(parse_box(text))
        except ValueError as error:
            raise ReidError(f"{text!r} is no box: {error}.") from None
    return boxes


def _parse_metadata(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    with suppress(ValueError):
        if isinstance(metadata := json.loads(text), dict):
            return metadata
    raise ReidError(f"""{text!r} is no JSON object. Write --metadata as '{{"floor": 2}}'.""")
