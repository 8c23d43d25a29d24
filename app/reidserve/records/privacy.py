"""Erasure, expiry and the audit log."""

from datetime import datetime
from typing import Any

from pydantic import Field

from reidserve.actions import Action
from reidserve.records.base import Id, Reply


class Erasure(Reply):
    """What an erasure deleted, and what may have learned from it."""

    image_count: int = Field(description="How many images were deleted.", examples=[4])
    models: list[str] = Field(description="Those trained on them.", examples=[["trained-1"]])
    jobs: list[Id] = Field(description="Running trainings that may have read them already.")


class Expiry(Reply):
    """Whether a jump of the server's clock has paused expiry."""

    paused: bool = Field(description="If so, no image and no audit entry expires.")
    trusted_at: datetime = Field(description="When the clock was last trusted.")
    resumes_at: datetime | None = Field(description="If it is paused and a server keeps running.")


class AuditEntry(Reply):
    """One event in the audit log."""

    id: Id = Field(examples=["1"])
    created_at: datetime = Field(description="When it happened.")
    action: Action
    actor: str = Field(description="A key's id, `owner` or `server`.", examples=["3"])
    gallery: str | None = Field(examples=["lobby"])
    request_id: str | None
    details: dict[str, Any] = Field(examples=[{"image_id": "17"}])
