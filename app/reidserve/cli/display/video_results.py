"""Importing videos with a progress bar, and printing what each has given."""

from collections.abc import Sequence
from datetime import timedelta

from reidserve.cli.display.progress_bar import progress_bar
from reidserve.cli.output import counted, print_json, say, say_on_stderr, with_flags
from reidserve.client import Client, VideoFile, import_videos
from reidserve.client.results import VideoSummary
from reidserve.errors import ReidError

_NO_START = (
    "No --start was given, so the crops have no time of day. Each has its second in the video as "
    "metadata."
)


def follow_videos(
    client: Client, gallery: str, videos: Sequence[VideoFile], anew: bool, wait: bool, as_json: bool
) -> None:
    """Raise at the end if any video could not be imported."""
    outcomes = []
    try:
        with progress_bar() as progress:
            for outcome in import_videos(client, gallery, videos, progress, anew=anew, wait=wait):
                outcomes.append(outcome)
    except KeyboardInterrupt:
        say_on_stderr(
            "The videos that were sent go on. `reid jobs list` shows them, and `reid jobs cancel` "
            "stops one. Run this command again for the rest."
        )
        raise
    finally:
        if as_json:
            print_json(outcomes)
        for each in [] if as_json else outcomes:
            if each.summary:
                print_video_summary(each.path, gallery, each.summary)
            elif not each.error:
                say(str(each.job_id))
            elif len(videos) > 1:
                say(f"Could not import {each.path}: {with_flags(each.error)}")
    if errors := [with_flags(each.error) for each in outcomes if each.error]:
        several = f"{len(errors):,} of the {len(videos):,} videos could not be imported."
        raise ReidError(several if len(videos) > 1 else f"{videos[0].path}: {errors[0]}")


def print_video_summary(name: str, gallery: str, summary: VideoSummary) -> None:
    length = timedelta(seconds=round(summary.seconds))
    camera = f", camera {summary.camera}" if summary.camera else ""
    start = f", from {summary.started_at:%Y-%m-%d %H:%M:%S} UTC" if summary.started_at else ""
    say(
        f"Imported {counted(summary.tracks, 'track')} with {counted(summary.images, 'crop')} "
        f"into {gallery} from {name} ({length} long{camera}{start})."
    )
    if before := summary.tracks - summary.new_tracks:
        say(f"Imported before: {before:,} of the tracks.")
    if not summary.tracks:
        say("Nobody was found in it.")
    elif not summary.started_at:
        say(_NO_START)
    for note in summary.notes:
        say(with_flags(note))
