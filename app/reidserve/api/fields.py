"""The types of single values in requests and responses."""

import json
import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, Path, Query
from pydantic import AfterValidator, BeforeValidator, GetPydanticSchema, StringConstraints
from pydantic_core import from_json
from pydantic_core.core_schema import literal_schema

from reidserve.matching.builtin import BUILTIN
from reidserve.matching.presets import PRESET_NAMES
from reidserve.service.lookup import NUMBER
from reidserve.storage.paging import PageRequest


def _plain_text(text: str) -> str:
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("control characters are not allowed")
    # macOS writes the ë of a folder's name as two characters, and a keyboard as one.
    return unicodedata.normalize("NFC", text)


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def _strict_json(metadata: dict[str, Any]) -> dict[str, Any]:
    """Refuse what Python's parser lets in and no response could carry: NaN, or half a character."""
    from_json(json.dumps(metadata, allow_nan=False))
    return metadata


Name = Annotated[str, StringConstraints(min_length=1, max_length=256), AfterValidator(_plain_text)]
"""A label or a gallery's name. It is never read as a number or as a path."""

Id = Annotated[str, BeforeValidator(str)]
"""An id in a response. The database counts them, and users treat them as text."""

Moment = Annotated[datetime, AfterValidator(_in_utc)]
Metadata = Annotated[dict[str, Any], AfterValidator(_strict_json)]
PresetName = Annotated[str, GetPydanticSchema(lambda *_: literal_schema([*PRESET_NAMES]))]
MethodName = Annotated[str, GetPydanticSchema(lambda *_: literal_schema([*PRESET_NAMES, *BUILTIN]))]

GalleryName = Annotated[Name, Path(description="The gallery's name.", examples=["lobby"])]


async def _page_request(
    cursor: Annotated[
        str | None, Query(pattern=f"^{NUMBER}$", description="`next_cursor` of the page before.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items on a page.")] = 100,
) -> PageRequest:
    return PageRequest(int(cursor or 0), limit)


Paging = Annotated[PageRequest, Depends(_page_request)]
