"""`reid import` and `reid export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reidserve.cli.display.progress_bar import progress_bar
from reidserve.cli.display.video_results import follow_videos
from reidserve.cli.options import AsJson, Encoding, GalleryName, Overwrite, Pattern, connected
from reidserve.cli.output import counted, print_json, print_records, say, with_flags
from reidserve.client import Client, import_path
from reidserve.datasets.importing.batches import Summary
from reidserve.datasets.importing.options import LabelSource, SheetBoxes
from reidserve.datasets.importing.video_listing import holds_only_videos, is_video, list_videos
from reidserve.errors import ReidError

_video_option = partial(Option, rich_help_panel="Videos")


@connected
def import_images(
    client: Client,
    gallery: GalleryName,
    paths: Annotated[
        list[Path],
        Argument(help="A folder, a zip or a tar of images. Or videos, or folders of them."),
    ],
    camera: Annotated[
        list[str] | None, _video_option(help="The camera's name, once for all or once for each.")
    ] = None,
    start: Annotated[
        list[str] | None,
        _video_option(
            help="The time of each video's first frame, such as 2026-03-31T14:00+02:00. Without a "
            "zone it is UTC. Without this option, the crops have no time of day."
        ),
    ] = None,
    tracks: Annotated[
        list[Path] | None, _video_option(help="A MOT-format file, to use in place of detection.")
    ] = None,
    replace: Annotated[
        bool, _video_option("--replace", help="Erase a video's earlier import, and import it anew.")
    ] = False,
    wait: Annotated[bool, _video_option(help="Wait for the jobs, or only print their ids.")] = True,
    labels: Annotated[
        LabelSource, Option(help="auto reads a CSV or .xlsx if there is one, else the paths.")
    ] = "auto",
    pattern: Pattern = None,
    time_format: Annotated[
        str | None, Option(help="How times are written, such as '%d/%m/%Y %H:%M'.")
    ] = None,
    box_format: Annotated[
        SheetBoxes | None, Option(help="How the sheet writes boxes. none ignores them.")
    ] = None,
    detect: Annotated[
        bool, Option("--detect", help="The images are whole frames. Store each person in them.")
    ] = False,
    encoding: Encoding = None,
    sheet_encoding: Annotated[
        str | None, Option(help="The CSV's encoding, if it differs from the names'.")
    ] = None,
    relabel: Annotated[
        bool, Option("--relabel", help="Give stored images the labels of this import.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show how the files would be read, and store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add images or videos to a gallery, which is created if need be.

    Run it again after a break: it stores only what is missing.
    """
    if camera or start or tracks or replace or not wait or any(map(holds_only_videos, paths)):
        if labels != "auto" or box_format or encoding or sheet_encoding or relabel:
            raise ReidError(
                "--labels, --box-format, --relabel and the encodings are for images, not videos."
            )
        videos = list_videos(paths, camera or (), start or (), tracks or (), pattern, time_format)
        if dry_run:
            print_records(videos, ("path", "camera", "started_at", "tracks"), as_json)
        else:
            follow_videos(client, gallery, videos, replace, wait, as_json)
        return
    if len(paths) > 1:
        raise ReidError("Images are imported from one folder or archive at a time. Name only one.")
    [path] = paths
    with progress_bar() as progress:
        summary = import_path(
            *(client, gallery, path, labels, time_format, progress),
            dry_run=dry_run,
            pattern=pattern,
            box_format=box_format,
            encoding=encoding,
            sheet_encoding=sheet_encoding,
            relabel=relabel,
            detect=detect,
        )
    if as_json:
        print_json(summary)
    else:
        _print_summary(gallery, summary, dry_run)
        if not detect and 2 * summary.warnings.get("not_a_person", 0) > summary.images:
            say("If these are whole frames, import them with --detect to store each person.")
    if not summary.images:
        raise ReidError(f"No image of {path} could be stored. Each skipped file has its reason.")


@connected
def export(
    client: Client,
    gallery: GalleryName,
    file: Annotated[Path, Argument(help="The tar file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Save a gallery's images and labels, in a form that import reads back."""
    client.export_gallery(gallery, file, overwrite=overwrite)
    say(f"Wrote {file}.")


def _print_summary(gallery: str, summary: Summary, dry_run: bool) -> None:
    say(
        f"{'Would import' if dry_run else 'Imported'} {counted(summary.images, 'image')} of "
        f"{counted(summary.people, 'person', 'people')} from "
        f"{counted(summary.cameras, 'known camera')} into {gallery} (layout: {summary.layout})."
    )
    if summary.names:
        say(f"People: {', '.join(summary.names)}{', ...' * (summary.people > len(summary.names))}")
    if summary.unlabelled:
        say(f"Unlabelled: {summary.unlabelled:,} of them.")
    if summary.already_stored:
        say(f"Already in the gallery: {summary.already_stored:,} of them.")
    if summary.relabelled:
        say(f"{'Would relabel' if dry_run else 'Relabelled'}: {summary.relabelled:,} of them.")
    for note in summary.notes:
        say(with_flags(note))
    if summary.warnings:
        kinds = (f"{code.replace('_', ' ')} ({n:,})" for code, n in summary.warnings.items())
        say(f"Stored with a warning, and so harder to match: {', '.join(kinds)}.")
    if summary.ignored_columns:
        say(f"Ignored columns: {', '.join(summary.ignored_columns)}")
    if summary.skipped:
        say(f"Skipped {counted(len(summary.skipped), 'file')}:")
    for skipped in summary.skipped:
        say(f"  {skipped.path}: {with_flags(skipped.reason)}")
    if any(is_video(each.path) for each in summary.skipped):
        say("To import the videos among them, name them, or name their folder and give --camera.")
