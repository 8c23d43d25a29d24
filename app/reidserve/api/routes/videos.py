"""Importing videos."""

from datetime import MAXYEAR, datetime
from typing import Annotated

from fastapi import File, UploadFile
from pydantic import Field, field_validator

from reidserve.api.inputs.json_bodies import Incoming
from reidserve.api.inputs.parameters import GalleryName
from reidserve.api.permissions import WRITE
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.datasets.records import Label, Moment
from reidserve.records.jobs import Accepted
from reidserve.records.videos import VideoSummary
from reidserve.service.ingest import videos

router = Router("videos", "/galleries/{gallery}/videos")

_LONGEST_FILENAME = 255


class VideoForm(Incoming):
    file: UploadFile = Field(description="An MP4, MOV, MKV or AVI file.")
    camera: Label | None = Field(None, examples=["door"])
    started_at: Moment | None = Field(
        None,
        description="The time of the first frame, in UTC unless it names a zone. Without it, the "
        "crops get no `captured_at`.",
    )
    tracks: UploadFile | None = Field(
        None, description="A MOT-format file, whose boxes replace detection and tracking."
    )
    replace: bool = Field(
        False, description="Erase the crops of this video's earlier import, and import it anew."
    )

    @field_validator("started_at")
    @classmethod
    def _leaves_time_for_the_video(cls, moment: datetime | None) -> datetime | None:
        if moment and moment.year == MAXYEAR:
            raise ValueError("the time is out of range")
        return moment

    def incoming(self) -> videos.IncomingVideo:
        name = (self.file.filename or "").replace("\0", "")[-_LONGEST_FILENAME:]
        tracks = self.tracks.file if self.tracks else None
        return videos.IncomingVideo(name, self.file.file, self.camera, self.started_at, tracks)


# It is not run in the pool of uploads, whose few threads would be held while gigabytes are copied.
@router.endpoint("POST", "", WRITE, status=202, errors=[409, 429])
def import_video(
    context: AppContext, gallery: GalleryName, form: Annotated[VideoForm, File()]
) -> Accepted:
    """Import a video.

    A job finds and tracks the people, and stores a few crops of each track. The video is not kept.
    Importing it again stores only what is missing.
    """
    return Accepted.of(videos.start(context, gallery, form.incoming(), form.replace))


@router.endpoint("GET", "/{job_id}", WRITE, errors=[409], response_model=VideoSummary)
def get_video_import(context: AppContext, gallery: GalleryName, job_id: str) -> object:
    """Get the summary of a video's import."""
    return videos.summary(context, gallery, job_id)
