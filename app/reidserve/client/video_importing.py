"""Importing several videos from this machine, a few at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reidserve.client.calls import Client
from reidserve.client.connection import ServiceError
from reidserve.client.results import VideoSummary
from reidserve.datasets.importing.video_listing import VideoFile
from reidserve.progress import Progress, silent

_MOST_UNFINISHED = 8
"""Enough to keep several workers busy, and too few to fill the server's queue of jobs."""

_REFUSALS_OF_ONE_FILE = (409, 413, 422)
_NO_ROOM = 507


@dataclass(frozen=True)
class VideoOutcome:
    """What became of one video. It has a `summary` if its job was awaited and has succeeded."""

    path: str
    job_id: str | None = None
    summary: VideoSummary | None = None
    error: str | None = None


def import_videos(
    client: Client,
    gallery: str,
    videos: Sequence[VideoFile],
    progress: Progress = silent,
    *,
    anew: bool = False,
    wait: bool = True,
) -> Iterator[VideoOutcome]:
    """Create the gallery if need be, and yield each video's outcome. A bad one spoils only its own.

    `anew` is `replace` of `Client.import_video`.
    """
    client.create_gallery(gallery)
    unsent, sent, done = deque(videos), deque[VideoOutcome](), 0

    def report(stage: str, share: float) -> None:
        progress(stage, (done + share) / len(videos))

    while unsent or sent:
        while unsent and len(sent) < (_MOST_UNFINISHED if wait else 1):
            report(f"sending {unsent[0].path.name}", 0)
            try:
                sent.append(_send(client, gallery, unsent[0], anew))
            except ServiceError as error:
                if error.status != _NO_ROOM or not sent:
                    raise
                break  # Each job that ends makes room.
            unsent.popleft()
        outcome = sent.popleft()
        yield _awaited(client, gallery, outcome, report) if wait else outcome
        done += 1


def _send(client: Client, gallery: str, video: VideoFile, anew: bool) -> VideoOutcome:
    try:
        job_id = client.import_video(
            gallery, video.path, video.camera, video.started_at, tracks=video.tracks, replace=anew
        )
    except (ServiceError, OSError) as error:
        if isinstance(error, ServiceError) and error.status not in _REFUSALS_OF_ONE_FILE:
            raise
        return VideoOutcome(str(video.path), error=str(error))
    return VideoOutcome(str(video.path), job_id)


def _awaited(client: Client, gallery: str, sent: VideoOutcome, progress: Progress) -> VideoOutcome:
    if sent.job_id is None:
        return sent
    try:
        client.wait(sent.job_id, progress)
    except ServiceError as error:
        if client.job(sent.job_id).finished_at is None:
            raise
        return replace(sent, error=str(error))
    return replace(sent, summary=client.video_summary(gallery, sent.job_id))
