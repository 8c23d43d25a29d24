"""Paths, bytes, arrays and labels as the parts of a multipart form."""

import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from reidserve.errors import BadImageError
from reidserve.imaging.boxes import BoxFormat

if TYPE_CHECKING:
    from reidserve.arrays import Pixels

Picture: TypeAlias = "str | os.PathLike[str] | bytes | Pixels"
"""A file's path, a file's content, or an RGB or grey array of uint8."""

Pictures: TypeAlias = "Picture | Iterable[Picture | tuple[str, Picture]] | Mapping[str, Picture]"
"""One or several. A mapping or a pair gives each its filename."""

Box = Sequence[float]
"""Four numbers, as `box_format` says. By default left, top, right and bottom, in pixels."""

Metadata = Mapping[str, Any]
Part = tuple[str, tuple[str, bytes]]


class Labels(TypedDict, total=False):
    identity: str | None
    camera: str | None
    track_id: str | None
    captured_at: datetime | str | None
    external_id: str | None
    metadata: Metadata | None


class UploadLabels(TypedDict, total=False):
    """Each label is one value for all crops, or one for each."""

    box_format: BoxFormat | None
    identity: str | Sequence[str | None] | None
    camera: str | Sequence[str | None] | None
    track_id: str | Sequence[str | None] | None
    captured_at: datetime | str | Sequence[datetime | str | None] | None
    external_id: str | Sequence[str | None] | None
    metadata: Metadata | Sequence[Metadata | None] | None
    cut_from: Metadata | Sequence[Metadata | None] | None


class SearchOptions(TypedDict, total=False):
    detect: bool | None
    box_format: BoxFormat | None
    top_k: int | None
    camera: str | Sequence[str] | None
    exclude_camera: str | Sequence[str] | None
    captured_from: datetime | str | None
    captured_before: datetime | str | None
    created_after: datetime | str | None
    probe_camera: str | None
    metadata: Metadata | None
    group_by: Literal["identity", "track"] | None
    explain: bool
    false_match_rate: float | None


def file_parts(pictures: "Pictures | None") -> list[Part]:
    if pictures is None:
        return []
    several: Iterable[Any]
    if isinstance(pictures, Mapping):
        several = pictures.items()
    elif isinstance(pictures, str | os.PathLike | bytes) or _is_one_array(pictures):
        several = [pictures]
    else:
        several = pictures
    return [("files", _named(each)) for each in several]


def form_fields(boxes: Iterable[Box | None] = (), **values: object) -> dict[str, list[str]]:
    """The form's text fields. A list repeats its field, and None omits a field or one value."""
    edges = [None if box is None else json.dumps([float(edge) for edge in box]) for box in boxes]
    return {
        name: [_text(each) for each in _listed(value)]
        for name, value in {**values, "box": edges or None}.items()
        if value is not None
    }


def _listed(value: object) -> Iterable[object]:
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return value if several else [value]  # type: ignore[return-value]


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return json.dumps(dict(value))
    if is_dataclass(value):
        return json.dumps(vars(value))
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else str(value)


def _is_one_array(pictures: object) -> bool:
    """Whether it is the array of one picture. An array with four axes is a stack of them."""
    return getattr(pictures, "ndim", 4) != 4


def _named(picture: "Picture | tuple[str, Picture]") -> tuple[str, bytes]:
    if isinstance(picture, tuple):
        name, content = picture
        return name, _named(content)[1]
    if isinstance(picture, bytes):
        return "image", picture
    if isinstance(picture, str | os.PathLike):
        path = Path(picture)
        return os.fsencode(path.name).decode(errors="replace"), path.read_bytes()
    return "image.png", _png(picture)


def _png(array: "Pixels") -> bytes:
    from PIL import Image

    grey_or_rgb = array.ndim == 2 or array.shape[2:] == (3,)
    if array.dtype != "uint8" or not grey_or_rgb or not array.size:
        raise BadImageError(
            f"An array of {array.dtype} with shape {array.shape} is no picture. "
            "Give uint8, as (height, width, 3) in RGB order or as (height, width)."
        )
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG", compress_level=1)
    return file.getvalue()
