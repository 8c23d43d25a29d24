"""What a user says about an image, and the rules for it, whether it comes in a form or a CSV."""

import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    with_config,
)

from reidserve.datasets.times import parse_time
from reidserve.imaging.boxes import Box

_LONGEST_NAME = 256
"""In characters. At four bytes each, a name still fits an entry of a PostgreSQL index."""

_INVISIBLE = re.compile(r"[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
"""Soft hyphens, spaces of no width, marks of direction and byte order marks, which pasting adds."""

_JOINERS = "\u200c\u200d"
"""They are invisible too, but inside a word they are part of Persian and Indic spelling."""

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


def tidy(name: str) -> str:
    """Normalise a name: NFC, single plain spaces, and no invisible characters."""
    words = _INVISIBLE.sub("", name).split()
    return unicodedata.normalize("NFC", " ".join(filter(None, (w.strip(_JOINERS) for w in words))))


def _as_label(name: str) -> str:
    if not (label := tidy(name)):
        raise ValueError("it holds nothing but spaces")
    return _plain_text(label)


def _fit_for_label(name: str) -> str:
    _as_label(name)
    return name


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
"""A key, or the name of something stored. Its spaces are kept."""

Label = Annotated[Name, AfterValidator(_as_label)]
"""A name to be stored. It is tidied, so that "Ada " is no second Ada."""

PersonName = Annotated[Name, AfterValidator(_fit_for_label)]
"""A reference to the person stored under exactly this name, or else under its tidy form."""

Moment = Annotated[datetime, BeforeValidator(parse_time)]
Metadata = Annotated[dict[str, Any], AfterValidator(lambda entries: storable(entries))]


_Pixel = Annotated[int, Field(ge=0, lt=2**31)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True, kw_only=True)
class CutFrom:
    """Where a crop came from."""

    box: tuple[_Pixel, _Pixel, _Pixel, _Pixel] | None = None
    """Left, top, right and bottom, in pixels of the upright frame."""
    frame: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    """The frame of a video, counted from 1."""
    track_key: Name | None = None
    """Images with one camera, `track_id` and key are one track, whatever their times."""


@dataclass(frozen=True, kw_only=True)
class ImageLabels:
    """What a user says about an image."""

    identity: Label | None = None
    camera: Label | None = None
    track_id: Label | None = None
    captured_at: Moment | None = None
    external_id: Name | None = None
    metadata: Metadata | None = None
    upload_key: Name | None = None
    """A gallery stores one image for each key, so sending it again makes no duplicate."""
    cut_from: CutFrom | None = None


@dataclass(frozen=True)
class Record:
    """A file of a folder or an archive, with its labels."""

    path: str
    filename: str
    labels: ImageLabels
    subset: str | None = None
    """`train`, `probe` or `gallery`, where a benchmark's makers prescribe a split."""
    box: Box | None = None
    """Where the person is, if the file is a whole frame."""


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
    notes: tuple[str, ...] = ()
    fields: tuple[str, ...] = ("identity",)
    """The names of the labels that the source gives, which a second import may correct."""
