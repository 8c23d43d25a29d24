"""`reid search` and `reid verify`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from reidserve.cli.answers import print_answer, print_decision, print_explanations
from reidserve.cli.options import (
    AsJson,
    Boxes,
    FormatOfBoxes,
    GalleryName,
    Overwrite,
    StoredProbe,
    check_one_probe,
    connected,
    parse_boxes,
    parse_metadata,
)
from reidserve.cli.output import percent, print_json, say
from reidserve.client import Client
from reidserve.client.saving import new_file
from reidserve.errors import ReidError
from reidserve.imaging.boxes import Box

FalseMatchRate = Annotated[
    float | None,
    typer.Option(help="The share of strangers that may be called a match.", show_default="0.05"),
]

_SHEET_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


@connected
def search(
    client: Client,
    gallery: GalleryName,
    files: Annotated[
        list[Path] | None, typer.Argument(help="One or more shots of one person.")
    ] = None,
    image_id: StoredProbe = None,
    box: Boxes = None,
    box_format: FormatOfBoxes = "xyxy",
    top_k: Annotated[int, typer.Option("--top-k", "-k", min=1, help="The most results.")] = 10,
    camera: Annotated[
        list[str] | None, typer.Option(help="Keep this camera. Repeat for several.")
    ] = None,
    exclude_camera: Annotated[
        list[str] | None, typer.Option(help="Leave this camera out. Repeat for several.")
    ] = None,
    captured_from: Annotated[
        str | None, typer.Option(metavar="TIME", help="Keep images from this time on.")
    ] = None,
    captured_before: Annotated[
        str | None, typer.Option(metavar="TIME", help="Keep images before this time.")
    ] = None,
    metadata: Annotated[
        str | None, typer.Option(metavar="JSON", help="Keep images with all of these entries.")
    ] = None,
    group_by: Annotated[
        Literal["identity", "track"] | None, typer.Option(help="Only each group's best image.")
    ] = None,
    false_match_rate: FalseMatchRate = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why each result stands where it does.")
    ] = False,
    sheet: Annotated[
        Path | None, typer.Option(help="Also draw the probe and the results in this PNG or JPEG.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Rank a gallery for a probe, and say whether the first result is a match."""
    check_one_probe(files, image_id)
    if sheet and sheet.suffix.lower() not in _SHEET_FORMATS:
        raise ReidError(f"The sheet {sheet} is a picture. End its name in .png or .jpg.")
    boxes = parse_boxes(box)
    answer = client.search(
        gallery,
        files,
        image_id=image_id,
        boxes=boxes,
        box_format=box_format,
        top_k=top_k,
        camera=camera,
        exclude_camera=exclude_camera,
        captured_from=captured_from,
        captured_before=captured_before,
        metadata=parse_metadata(metadata),
        group_by=group_by,
        false_match_rate=false_match_rate,
        explain=explain,
    )
    if sheet:
        from reidserve.cli.contact_sheet import contact_sheet, probe_thumbnails

        if image_id:
            probes = [client.thumbnail(gallery, image_id)]
        else:
            probes = probe_thumbnails(files or [], [Box(each, box_format) for each in boxes])
        with new_file(sheet, overwrite) as file:
            picture = contact_sheet(client, gallery, probes, answer)
            picture.save(file, _SHEET_FORMATS[sheet.suffix.lower()])
    if as_json:
        print_json(answer)
    else:
        print_answer(answer)
        print_explanations(answer)


@connected
def verify(
    client: Client,
    files: Annotated[list[Path], typer.Argument(help="Two crops, or one frame with two boxes.")],
    box: Boxes = None,
    box_format: FormatOfBoxes = "xyxy",
    gallery: Annotated[str | None, typer.Option(help="Use this gallery's model.")] = None,
    model: Annotated[
        str | None, typer.Option(help="Or this model.", show_default="the built-in one")
    ] = None,
    false_match_rate: FalseMatchRate = None,
    as_json: AsJson = False,
) -> None:
    """Say whether two images show one person."""
    verdict = client.verify(
        *files,
        boxes=parse_boxes(box),
        box_format=box_format,
        gallery=gallery,
        model_id=model,
        false_match_rate=false_match_rate,
    )
    if as_json:
        print_json(verdict)
        return
    print_decision(verdict)
    say(f"Score {verdict.score:.3f}, probability {percent(verdict.probability) or 'unknown'}.")
