"""How paths encode person and camera: in the benchmark sets, and in one folder per person."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from posixpath import basename, dirname

from pydantic import TypeAdapter, ValidationError

from reidserve.datasets.records import ImageLabels, Listing, Name, Record, Skipped
from reidserve.errors import BadDatasetError

FOLDERS = "one folder per person"
JUNK = "marked as junk (-1)"

_IMAGE = r"\.(?:bmp|gif|jfif|jpe?g|p[gp]m|png|tiff?|webp)$"
_MARKET_SUBSETS = {"bounding_box_train": "train", "query": "probe", "bounding_box_test": "gallery"}
_MARKET_NAME = r"(?P<number>-1|\d+)_c(?P<camera>\d+)(?:s\d+)?_"
_CUHK01_CAMERAS = {"001": "a", "002": "a", "003": "b", "004": "b"}

_PATTERNS = {
    "Market-1501": rf"(?:^|/)(?P<subset>{'|'.join(_MARKET_SUBSETS)})/"
    r"(?P<number>-1|\d+)_c(?P<camera>\d+)[^/]*",
    "VIPeR": r"(?:^|/)cam_(?P<camera>[ab])/(?P<identity>\d+)_\d+",
    "PRID450s": r"(?:^|/)cam_(?P<camera>[ab])/img_(?P<identity>\d+)",
    "CUHK01": r"(?:^|(?:^|/)campus/)(?P<identity>\d{4})(?P<shot>00[1-4])",
    FOLDERS: rf"(?:^|/)(?:(?P<identity>[^/]+)/|^)(?:{_MARKET_NAME})?[^/]+",
}
"""Tried in this order. A loose image fits the last, and has the labels of its name or none."""

_NAME: TypeAdapter[str | None] = TypeAdapter(Name | None)


def is_clutter(path: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.split("/"))


def list_images(paths: Iterable[str]) -> Listing:
    """Recognise the layout of these relative paths, which use `/`, and read their labels."""
    names = sorted(paths)
    for layout in _PATTERNS:
        listing = list_as(layout, names)
        if listing.records:
            return listing
    raise BadDatasetError(
        f"None of the {len(names)} files is an image in a known layout. "
        f"Lay the images out as one of: {', '.join(_PATTERNS)}."
    )


def list_as(layout: str, paths: Sequence[str]) -> Listing:
    """Read the paths under one layout."""
    search = re.compile(_PATTERNS[layout] + _IMAGE, re.IGNORECASE).search
    matches = {
        path: m.groupdict() for path in paths if not is_clutter(path) and (m := search(path))
    }
    numbers = defaultdict(set)
    for path, fields in matches.items():
        numbers[dirname(path)].add(fields.get("number"))
    listing = Listing(layout, [], [])
    for path in paths:
        if path not in matches:
            listing.skipped.append(Skipped(path, "not an image of this layout"))
            continue
        # A folder in which Market-1501's names tell of several people is no person's folder.
        found = _record(path, matches[path], crowded=len(numbers[dirname(path)] - {None}) > 1)
        if isinstance(found, Record):
            listing.records.append(found)
        else:
            listing.skipped.append(found)
    return listing


def _record(path: str, fields: dict[str, str], crowded: bool) -> Record | Skipped:
    number = fields.get("number")
    identity = number if crowded else fields.get("identity") or number
    if "-1" in (identity, number):
        return Skipped(path, JUNK)
    if identity == number and number and int(number) == 0:
        identity = None  # A distractor: somebody who is nobody's match.
    camera = _CUHK01_CAMERAS[fields["shot"]] if "shot" in fields else fields["camera"]
    try:
        path.encode()
        person, place = map(_NAME.validate_python, (identity, camera))
    except UnicodeEncodeError:
        return Skipped(ascii(path), "the name is not UTF-8")
    except ValidationError as error:
        return Skipped(
            path, f"its path cannot be an identity or a camera: {error.errors()[0]['msg']}"
        )
    labels = ImageLabels(identity=person, camera=place)
    return Record(path, basename(path), labels, _MARKET_SUBSETS.get(fields.get("subset", "")))
