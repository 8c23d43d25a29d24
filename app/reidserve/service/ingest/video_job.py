"""The job that reads a video, and stores each track as it ends.

A track's crops and the checkpoint that counts them are committed together. So whichever job goes on
after a crash or a cancellation stores exactly the tracks that are missing.
"""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import simplejpeg  # type: ignore[import-untyped]
import sqlalchemy as sa

from reidserve.datasets.records import CutFrom, ImageLabels
from reidserve.errors import ReidError
from reidserve.host.cores import thread_count
from reidserve.progress import Progress
from reidserve.records.videos import VideoSummary
from reidserve.service.context import Context
from reidserve.service.ingest import uploads
from reidserve.service.ingest.intake import Crop, decode_accepted
from reidserve.service.jobs import jobs
from reidserve.storage.galleries import galleries
from reidserve.storage.jobs import imports, video_files, videos
from reidserve.storage.jobs.arguments import VideoArguments
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.jobs.videos import Checkpoint, Video
from reidserve.video.crops import Track
from reidserve.video.footage import Step, scan
from reidserve.video.frames import Position
from reidserve.video.mot import read_mot

STAGE = "importing the video"

_JPEG_QUALITY = 95
_CHECKPOINT_SECONDS = 30
"""How much footage without a track may pass before the checkpoint is saved all the same."""
_GONE = (
    "The uploaded video is gone, since it outlasts neither a restore nor a crash of PostgreSQL. "
    "Import it again: that goes on where this job stopped."
)


def import_video(context: Context, job: Job[VideoArguments], progress: Progress) -> None:
    """Store the tracks that the video's checkpoint lacks, and so end the job."""
    database, length = context.database, job.arguments.seconds
    with database.reading() as connection:
        gallery = galleries.by_id(connection, job.arguments.gallery)
        found = videos.find(connection, id=job.arguments.video)
    if not (gallery and found):
        raise jobs.JobEndedError  # Whatever deletes either also ends the job.
    [video] = found
    seconds = video.progress.seconds

    def report() -> None:
        progress(STAGE, min(seconds / length, 0.99) if length else 0)

    report()
    scratch = context.settings.data_dir
    with video_files.opened(database, job.arguments.upload, scratch, report) as files:
        if "video" not in files:
            raise ReidError(_GONE)
        writer = _TrackWriter(context, job, gallery.name, video, files["name"].read().decode())
        people = read_mot(files["tracks"].read()) if video.tracks_digest else context.detector
        resume = video.progress.resume
        steps = scan(files["video"], people, resume and Position(*resume), thread_count())
        with closing(steps):
            for step in steps:
                seconds = max(seconds, step.seconds)
                for track in step.tracks:
                    writer.store(track)
                    report()
                writer.passed(step)
                report()
    with database.writing() as connection:
        galleries.lock(connection, [gallery.id])
        finish(connection, job, replace(video, progress=writer.checkpoint))
    video_files.discard_unused(database)


def finish(connection: sa.Connection, job: Job[Any], video: Video) -> None:
    """End the job of a video that has been read to its end, and store its summary."""
    done = video.progress
    jobs.succeed(connection, job)
    videos.save(
        connection, video, done.model_copy(update={"is_complete": True, "recent_tracks": {}})
    )
    notes = list(done.warnings)
    if job.arguments.images_before and (
        erased := done.images - len(videos.image_ids(connection, video))
    ):
        notes.append(
            f"{erased:,} of its crops have been erased or have expired since they were stored, and "
            "are not brought back. To import it anew, give replace=true."
        )
    if len(videos.find(connection, gallery_id=video.gallery_id, digest=video.digest)) > 1:
        notes.append("The gallery also has this video under another camera's name.")
    summary = VideoSummary(
        camera=video.camera,
        started_at=video.started_at,
        seconds=round(done.seconds, 3),
        tracks=done.tracks,
        images=done.images,
        new_tracks=done.tracks - job.arguments.tracks_before,
        new_images=done.images - job.arguments.images_before,
        notes=notes,
    )
    figures = summary.model_dump(mode="json")
    imports.add_summary(connection, job.id, video.gallery_id, figures, names_people=False)


class _TrackWriter:
    """Stores a video's tracks, and keeps its checkpoint."""

    def __init__(
        self, context: Context, job: Job, gallery_name: str, video: Video, filename: str
    ) -> None:
        self._context, self._job, self._gallery_name = context, job, gallery_name
        self._video, self._filename = video, filename
        self.checkpoint: Checkpoint = video.progress.model_copy(deep=True)
        self._saved_seconds = video.progress.seconds

    def store(self, track: Track) -> None:
        """Store a track, unless that was done before. If it has been erased since, it stays so."""
        done = self.checkpoint
        if track.key in done.recent_tracks:
            return

        def count(stored: uploads.Stored) -> None:
            done.recent_tracks[track.key] = track.last_seconds
            done.tracks += 1
            done.images += len(stored.receipts)
            self._save(stored.connection)

        uploads.store(self._context, self._gallery_name, self._images(track), count)

    def passed(self, step: Step) -> None:
        """Move the checkpoint past a step whose tracks are all stored."""
        done = self.checkpoint
        done.seconds, done.warnings = max(done.seconds, step.seconds), step.warnings
        if done.resume is None or step.resume.frame > done.resume[0]:
            done.resume = step.resume.frame, step.resume.seconds
            oldest = step.resume.seconds - _CHECKPOINT_SECONDS
            done.recent_tracks = {k: end for k, end in done.recent_tracks.items() if end >= oldest}
        if done.seconds >= self._saved_seconds + _CHECKPOINT_SECONDS:
            with self._context.database.writing() as connection:
                self._save(connection)

    def _save(self, connection: sa.Connection) -> None:
        jobs.advance(connection, self._job)
        videos.save(connection, self._video, self.checkpoint)
        self._saved_seconds = self.checkpoint.seconds

    def _images(self, track: Track) -> list[uploads.Accepted]:
        """The track's crops. The first is its cover: the one from the middle of its passage."""
        video, crops = self._video, list(track.crops)
        crops.insert(0, crops.pop(len(crops) // 2))
        track_key, new = f"{video.key}-{track.key}", []
        for crop in crops:
            labels = ImageLabels(
                camera=video.camera,
                track_id=track.key,
                captured_at=video.started_at and video.started_at + timedelta(seconds=crop.seconds),
                metadata={"video": self._filename, "seconds": round(crop.seconds, 3)},
                upload_key=f"{track_key}-{crop.frame}",
                cut_from=CutFrom(box=crop.box, frame=crop.frame, track_key=track_key),
            )
            pixels = np.ascontiguousarray(crop.pixels)
            content = simplejpeg.encode_jpeg(pixels, _JPEG_QUALITY, colorsubsampling="444")
            name = f"{PurePosixPath(self._filename).stem}-{track.key}-{crop.frame}.jpg"
            # The vectors are of the file, as they would be after a switch.
            decoded = Crop(content, "image/jpeg", decode_accepted(content))
            new.append(uploads.Accepted(name, decoded.media_type, content, labels, decoded, []))
        return new
