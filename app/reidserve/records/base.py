"""The base class of every record, and pages of records."""

from typing import Annotated, Generic, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Item = TypeVar("Item")

Id = Annotated[str, BeforeValidator(str)]
"""An id is a number in the database, and text for users."""


class Reply(BaseModel):
    """An immutable record. It ignores unknown fields, so a client can read a newer server's."""

    model_config = ConfigDict(frozen=True, from_attributes=True, validate_by_name=True)

    @classmethod
    def of(cls, source: object) -> Self:
        """Build the record from a mapping's keys or an object's attributes."""
        return cls.model_validate(source)


class Page(Reply, Generic[Item]):
    """One page of a list."""

    items: list[Item]
    next_cursor: Id | None = Field(description="The next page's `cursor`. Null on the last page.")
