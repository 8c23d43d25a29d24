"""The people that were found in frames."""

from pydantic import Field

from reidserve.records.base import Reply


class Detection(Reply):
    """One person in a frame."""

    box: tuple[int, int, int, int] = Field(
        description="Left, top, right and bottom, in pixels of the upright frame.",
        examples=[[412, 96, 476, 288]],
    )
    confidence: float = Field(description="From 0 to 1.", examples=[0.998])


class FramePeople(Reply):
    """The people in one file."""

    filename: str = Field(examples=["frame.jpg"])
    people: list[Detection] = Field(description="From left to right.")
    error: str | None = Field(None, description="Why the file cannot be read.", examples=[None])


class Detections(Reply):
    """The answer to a detection."""

    items: list[FramePeople] = Field(description="In the order of the files.")
