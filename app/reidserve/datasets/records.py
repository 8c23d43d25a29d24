"""What a user says about an image, and the rules for it, whether it comes in a form or a CSV."""

import json
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, StringConstraints
from pydantic_core import from_json


def _plain_text(text: str) -> str:
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("control characters are not allowed")
    if text in (".", ".."):
        raise ValueError("a name cannot be . or .., which a URL reads as a step along its path")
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

Moment = Annotated[datetime, AfterValidator(_in_utc)]
Metadata = Annotated[dict[str, Any], AfterValidator(_strict_json)]


@dataclass(frozen=True, kw_only=True)
class ImageLabels:
    """What a user says about an image."""

    identity: Name | None = None
    camera: Name | None = None
    track_id: Name | None = None
    captured_at: Moment | None = None
    external_id: Name | None = None
    metadata: Metadata | None = None
    upload_key: Name | None = None
    """A gallery stores one image for each key, so sending it again makes no duplicate."""


@dataclass(frozen=True)
class Record:
    """A file of a folder or an archive, with its labels."""

    path: str
    filename: str
    labels: ImageLabels
    subset: str | None = None
    """`train`, `probe` or `gallery`, where a benchmark's makers prescribe a split."""


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


@dataclass(frozen=True)
class Listing:
    """The images found under one layout, and the files left out."""

    layout: str
    records: list[Record]
    skipped: list[Skipped]
    ignored_columns: tuple[str, ...] = ()
