"""The videos that a gallery has imported, wholly or in part, and how far each has been read."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from reidserve.storage.tables import images, videos


class Checkpoint(BaseModel):
    """What the jobs on a video have done so far. It is saved in the transaction of each track."""

    resume: tuple[int, float] | None = None
    """The frame and the second from which reading goes on."""
    recent_tracks: dict[str, float] = {}
    """By key, the last second of each stored track that reading from `resume` may find again."""
    tracks: int = 0
    images: int = 0
    seconds: float = 0
    """How much of the video has been read."""
    warnings: list[str] = []
    is_complete: bool = False


@dataclass(frozen=True, kw_only=True)
class Footage:
    """A video file, and what the user says about it."""

    digest: str
    """The file's SHA-256."""
    camera: str | None
    started_at: datetime | None
    tracks_digest: str | None
    """That of the MOT file, if one replaces detection."""

    @property
    def key(self) -> str:
        """What the upload keys of its crops start with."""
        return "video-" + hashlib.sha256(f"{self.digest} {self.camera}".encode()).hexdigest()[:24]


@dataclass(frozen=True, kw_only=True)
class Video(Footage):
    id: int
    gallery_id: int
    progress: Checkpoint
    created_at: datetime


def add(connection: sa.Connection, gallery_id: int, footage: Footage) -> Video:
    row = vars(footage) | {"gallery_id": gallery_id, "progress": {}}
    return _video(**connection.execute(videos.insert().returning(videos), row).mappings().one())


def find(connection: sa.Connection, **equal_to: int | str) -> list[Video]:
    """The videos whose columns have these values, oldest first."""
    query = videos.select().filter_by(**equal_to).order_by(videos.c.id)
    return [_video(**row) for row in connection.execute(query).mappings()]


def save(connection: sa.Connection, video: Video, checkpoint: Checkpoint) -> None:
    update = videos.update().filter_by(id=video.id)
    connection.execute(update.values(progress=checkpoint.model_dump()))


def delete(connection: sa.Connection, video: Video) -> None:
    connection.execute(videos.delete().filter_by(id=video.id))


def image_ids(connection: sa.Connection, video: Video) -> list[int]:
    """The video's crops that its gallery still holds."""
    query = sa.select(images.c.id).filter_by(gallery_id=video.gallery_id)
    return list(connection.scalars(query.where(images.c.upload_key.startswith(video.key))))


def _video(progress: dict[str, Any], **row: Any) -> Video:
    return Video(**row, progress=Checkpoint(**progress))
