"""API keys and their rights."""

from datetime import datetime

from pydantic import Field

from reidserve.records.base import Id, Reply
from reidserve.roles import Role


class Rights(Reply):
    """What a key may do."""

    role: Role
    galleries: list[str] | None = Field(description="Null for all.", examples=[["lobby"]])


class Key(Rights):
    """An API key, without its secret."""

    id: Id = Field(examples=["1"])
    name: str = Field(examples=["front desk"])
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    """A key that has just been created."""

    secret: str = Field(repr=False, description="The bearer token. It is shown only now.")
