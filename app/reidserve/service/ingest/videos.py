"""Accepting a video for import, and recognising one that the gallery has seen.

A video is known by its content and its camera, whatever its file's name. Importing it again goes on
from where the last job stopped, so it stores no track twice, and none that has been erased since.
"""

import hashlib
import shutil
from dataclasses import dataclass
from datetime import datetime
from io import BufferedReader, BytesIO
from typing import Any, BinaryIO, cast

import sqlalchemy as sa

from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.errors import ConflictError, NotFoundError
from reidserve.service.galleries import galleries
from reidserve.service.ingest import video_job
from reidserve.service.jobs import jobs
from reidserve.service.privacy import audit, erasure
from reidserve.service.runtime.faults import DiskFullError
from reidserve.storage.galleries import images
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.jobs import imports, video_files, videos
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.jobs.arguments import VideoArguments
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.jobs.videos import Footage, Video
from reidserve.video.frames import inspect_video
from reidserve.video.mot import read_mot

_SPARE_DISK_BYTES = 256 * 2**20
"""What a video must leave free, so that it does not keep the database from being written."""

_DELETED_AT_ONCE = 200
_REPLACED = "The video was imported again in place of this import."


@dataclass(frozen=True)
class IncomingVideo:
    """A video that has been received, and what the request says about it."""

    name: str
    file: BinaryIO
    camera: str | None = None
    started_at: datetime | None = None
    tracks: BinaryIO | None = None
    """A MOT file, which replaces detection and tracking."""


def check_room(context: Context, video_bytes: int) -> None:
    """Refuse a video before it is received, if its copies would fill the data folder's disk."""
    copies = 2 if context.database.is_sqlite else 1  # As it arrives, and beside the database.
    needed = copies * video_bytes + _SPARE_DISK_BYTES
    if needed > (free := shutil.disk_usage(context.settings.data_dir).free):
        raise DiskFullError(
            f"This video needs {needed:,} free bytes on the disk of the server's data folder, "
            f"which has {free:,}. Make room, wait for other videos' jobs, or split the video."
        )


def start(
    context: Context, gallery_name: str, incoming: IncomingVideo, replace: bool = False
) -> Job:
    """Submit an import, or return the job that is importing this video already.

    With `replace`, the crops of its earlier import are erased, and it is read from the start.
    """
    gallery = galleries.get(context, gallery_name)
    files = {"name": BytesIO((incoming.name or "video").encode()), "video": incoming.file}
    if incoming.tracks:
        files["tracks"] = incoming.tracks
        read_mot(limits.read_tracks(context.settings, incoming.tracks))
    seconds = inspect_video(incoming.file).seconds
    footage = Footage(
        digest=_digest(incoming.file),
        camera=incoming.camera,
        started_at=incoming.started_at,
        tracks_digest=_digest(incoming.tracks) if incoming.tracks else None,
    )
    with context.database.reading() as connection:
        known = None if replace else _earlier(connection, gallery, footage)
    if known and known.progress.is_complete:
        files = {}
    erased: list[int] = []
    with video_files.storing(context.database, files) as (connection, upload):
        gallery = lookup.gallery_to_change(connection, gallery_name)
        if replace:
            erased = _erase_earlier(connection, gallery, footage)
        video = _earlier(connection, gallery, footage) or videos.add(
            connection, gallery.id, footage
        )
        if running := _unfinished_jobs(connection, video):
            return running[0]
        done = video.progress
        arguments = VideoArguments(
            gallery=gallery.id,
            video=video.id,
            upload=upload,
            seconds=seconds,
            tracks_before=done.tracks,
            images_before=done.images,
        )
        job = jobs.submit(context, connection, arguments, [gallery.id])
        audit.record(connection, "import_video", gallery.name, job_id=str(job.id))
        if done.is_complete:
            video_job.finish(connection, job, video)
    if erased:
        context.indexes.erase(gallery.id, erased)
    return job


def summary(context: Context, gallery_name: str, job_id: str) -> dict[str, Any]:
    with context.database.reading() as connection:
        gallery, job = lookup.gallery(connection, gallery_name), lookup.job(connection, job_id)
        if not isinstance(job.arguments, VideoArguments) or job.arguments.gallery != gallery.id:
            raise NotFoundError(
                f"Job {job_id} imports no video into {gallery.name!r}. Check the id."
            )
        if found := imports.summary(connection, job.id):
            return found
    raise ConflictError(f"Job {job_id} is {job.state}, and has a summary once it has succeeded.")


def _digest(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()


def _same_camera(found: list[Video], footage: Footage) -> list[Video]:
    """The imports that are of the footage's camera. A camera that is not named fits any."""
    return [each for each in found if each.camera == footage.camera] or [
        each for each in found if None in (each.camera, footage.camera)
    ]


def _earlier(connection: sa.Connection, gallery: Gallery, footage: Footage) -> Video | None:
    """The gallery's import of this footage. Raise if the request contradicts it."""
    found = videos.find(connection, gallery_id=gallery.id, digest=footage.digest)
    for video in _same_camera(found, footage):
        # A MOT file is not kept, so an import that goes on needs it again.
        needs_tracks = footage.tracks_digest or not video.progress.is_complete
        if footage.camera not in (None, video.camera):
            how = "without a camera"
        elif footage.started_at not in (None, video.started_at):
            start = video.started_at
            how = f"as starting at {start.isoformat()}" if start else "without a starting time"
        elif needs_tracks and footage.tracks_digest != video.tracks_digest:
            how = "with a MOT file that this request lacks"
            how = how if video.tracks_digest else "without a MOT file"
        else:
            return video
        raise ConflictError(
            f"This video has been imported into {gallery.name!r} {how}. To erase that import's "
            "crops, with their labels, and import it anew, give replace=true."
        )
    return None


def _erase_earlier(connection: sa.Connection, gallery: Gallery, footage: Footage) -> list[int]:
    """Erase the file's import under this camera, or else under any. Return its crops' ids."""
    found = videos.find(connection, gallery_id=gallery.id, digest=footage.digest)
    erased: list[int] = []
    for video in _same_camera(found, footage) or found:
        for job in _unfinished_jobs(connection, video):
            stored_jobs.finish(connection, job.id, "failed", _REPLACED)
        erased += videos.image_ids(connection, video)
        videos.delete(connection, video)
    for at in range(0, len(erased), _DELETED_AT_ONCE):
        some = images.by_ids(connection, erased[at : at + _DELETED_AT_ONCE])
        erasure.delete_images(connection, gallery, list(some.values()))
    return erased


def _unfinished_jobs(connection: sa.Connection, video: Video) -> list[Job[VideoArguments]]:
    found = stored_jobs.about(connection, video.gallery_id, VideoArguments, "queued", "running")
    return [job for job in found if job.arguments.video == video.id]
