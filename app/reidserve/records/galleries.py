"""Galleries, and the images, tracks, people and confirmations in them."""

from datetime import datetime
from typing import Any

from pydantic import Field

from reidserve.records.base import Id, Page, Reply


class Gallery(Reply):
    """A named set of images that one model serves."""

    name: str = Field(examples=["lobby"])
    image_count: int = Field(examples=[632])
    model_id: str = Field(description="The model that serves it.", examples=["trained-1"])
    previous_model_id: str | None = Field(description="The model to switch to for a rollback.")
    retention_days: int | None = Field(description="How long images are kept. Null for ever.")
    created_at: datetime


class Census(Reply):
    """How many people, labelled images and cameras a gallery holds."""

    identity_count: int = Field(examples=[316])
    labelled_count: int = Field(description="Images that have an identity.", examples=[632])
    cameras: dict[str, int] = Field(description="Images by camera.", examples=[{"door": 316}])


class Labelled(Reply):
    """What users have said about an image."""

    identity: str | None = Field(None, examples=["Zoë"])
    camera: str | None = Field(None, examples=["door"])
    track_id: str | None = Field(None, examples=["41"])
    captured_at: datetime | None = None
    external_id: str | None = Field(None, examples=["frame-1093-box-2"])
    metadata: dict[str, Any] | None = Field(None, examples=[{"confidence": 0.97}])


class Image(Labelled):
    """A stored image."""

    id: Id = Field(examples=["17"])
    filename: str = Field(examples=["0001.jpg"])
    media_type: str = Field(examples=["image/jpeg"])
    track: Id | None = Field(None, description="The `id` of its track.", examples=["5"])
    box: list[int] | None = Field(
        None,
        description="Left, top, right and bottom in the frame that it was cut from, in pixels.",
        examples=[[412, 96, 476, 288]],
    )
    frame: int | None = Field(None, description="Its frame of a video, from 1.", examples=[1093])
    created_at: datetime


class ImagePage(Page[Image]):
    """One page of a gallery's images."""

    warnings: list[str] = Field(description="Filters that no image of the gallery could pass.")


class Track(Reply):
    """One person's passage before one camera."""

    id: Id = Field(examples=["5"])
    camera: str | None = Field(examples=["door"])
    track_id: str | None = Field(description="The camera's own number for it.", examples=["41"])
    identity: str | None = Field(examples=["Zoë"])
    first_seen: datetime | None = Field(description="The earliest `captured_at` of its images.")
    last_seen: datetime | None
    image_count: int = Field(examples=[8])
    cover_image_id: Id = Field(description="The image that was stored first.", examples=["17"])


class TrackPage(Page[Track]):
    """One page of a gallery's tracks."""

    warnings: list[str] = Field(description="Filters that no track of the gallery could pass.")


class Identity(Reply):
    """A named person in a gallery."""

    name: str = Field(examples=["Zoë"])
    image_count: int = Field(examples=[4])
    cover_image_id: Id = Field(description="Their first image.", examples=["17"])
    created_at: datetime


class Confirmation(Reply):
    """A user's statement that a probe and a result show one person."""

    id: Id = Field(examples=["3"])
    probe_id: Id = Field(examples=["18"])
    result_id: Id = Field(examples=["17"])
    identity: str | None = Field(description="The result's, as it is now.", examples=["Zoë"])
    stored_probe: bool = Field(description="Whether it stored the probe, which undoing deletes.")
    created_at: datetime
