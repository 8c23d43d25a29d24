"""What a user says about an image, and the rules for it, whether it comes in a form or a CSV."""

import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, StringConstraints

_LONGEST_NAME = 256
"""At four bytes a character, it fits an entry of PostgreSQL's indexes."""

_DEEPEST_JSON = 32
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def _plain_text(text: str) -> str:
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("control characters are not allowed")
    if text in (".", ".."):
        raise ValueError("a name cannot be . or .., which a URL reads as a step along its path")
    # macOS writes the ë of a folder's name as two characters, and a keyboard as one.
    text = unicodedata.normalize("NFC", text)
    if len(text) > _LONGEST_NAME:
        raise ValueError(f"it has over {_LONGEST_NAME} characters once it is normalised to NFC")
    return text


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None


def storable(value: Any, depth: int = _DEEPEST_JSON) -> Any:
    """Refuse the JSON that parsers let in, and that a database or a response could not carry."""
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise ValueError("text cannot hold NUL, or half of a surrogate pair")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("numbers must be finite")
    if isinstance(value, dict | list):
        if not depth:
            raise ValueError(f"it is nested over {_DEEPEST_JSON} levels deep")
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            storable(part, depth - 1)
    return value


Name = Annotated[
    str, StringConstraints(min_length=1, max_length=_LONGEST_NAME), AfterValidator(_plain_text)
]
"""A label or a gallery's name. It is never read as a number or as a path."""

Moment = Annotated[datetime, AfterValidator(_in_utc)]
Metadata = Annotated[dict[str, Any], AfterValidator(lambda entries: storable(entries))]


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
