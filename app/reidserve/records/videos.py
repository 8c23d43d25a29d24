"""What importing a video has done."""

from datetime import datetime

from pydantic import Field

from reidserve.records.base import Reply


class VideoSummary(Reply):
    """The result of a video's import. Its totals include earlier imports of the same video."""

    camera: str | None = Field(examples=["door"])
    started_at: datetime | None = Field(description="The time of the first frame, if it was given.")
    seconds: float = Field(description="How much of the video could be read.", examples=[79.5])
    tracks: int = Field(description="The tracks that were stored.", examples=[24])
    images: int = Field(description="Their crops.", examples=[118])
    new_tracks: int = Field(description="Those of the tracks that this job stored.", examples=[24])
    new_images: int = Field(description="Their crops.", examples=[118])
    notes: list[str] = Field(description="Such as where a cut-off file ended.", examples=[[]])
