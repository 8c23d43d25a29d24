"""How benchmark sets encode person and camera in their file names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from reidserve.errors import BadDatasetError


@dataclass(frozen=True)
class Record:
    """What a file's path says about it."""

    path: str
    identity: str | None
    """None for a distractor: somebody who is nobody's match."""
    camera: str | None
    subset: str | None = None
    """`train`, `probe` or `gallery`, where the makers prescribe a split."""


@dataclass(frozen=True)
class Listing:
    """The images found under one layout, and the files left out, each with its reason."""

    layout: str
    records: list[Record]
    skipped: list[str]


_IMAGE = r"\.(?:bmp|jpe?g|png|tiff?|webp)$"
_MARKET_SUBSETS = {"bounding_box_train": "train", "query": "probe", "bounding_box_test": "gallery"}
_CUHK01_CAMERAS = {"001": "a", "002": "a", "003": "b", "004": "b"}

_PATTERNS = {
    "Market-1501": rf"(?:^|/)(?P<subset>{'|'.join(_MARKET_SUBSETS)})/"
    r"(?P<identity>-1|\d+)_c(?P<camera>\d+)[^/]*",
    "VIPeR": r"(?:^|/)cam_(?P<camera>[ab])/(?P<identity>\d+)_\d+",
    "PRID450s": r"(?:^|/)cam_(?P<camera>[ab])/img_(?P<identity>\d+)",
    "CUHK01": r"(?:^|(?:^|/)campus/)(?P<identity>\d{4})(?P<shot>00[1-4])",
    "one folder per person": r"(?P<identity>[^/]+)/(?:\d+_c(?P<camera>\d+)s\d+_)?[^/]+",
}
"""Tried in this order."""


def _is_clutter(path: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.split("/"))


def _record(path: str, fields: dict[str, str]) -> Record:
    camera = _CUHK01_CAMERAS[fields["shot"]] if "shot" in fields else fields["camera"]
    subset = _MARKET_SUBSETS.get(fields.get("subset", ""))
    distractor = subset is not None and int(fields["identity"]) == 0
    return Record(path, None if distractor else fields["identity"], camera, subset)


def list_images(paths: Iterable[str]) -> Listing:
    """Recognise the layout of these relative paths, which use `/`, and read their labels."""
    names = sorted(paths)
    for layout, pattern in _PATTERNS.items():
        search = re.compile(pattern + _IMAGE, re.IGNORECASE).search
        listing = Listing(layout, [], [])
        for path in names:
            match = None if _is_clutter(path) else search(path)
            if match is None:
                listing.skipped.append(f"{path}: not an image of this layout")
            elif match["identity"] == "-1":
                listing.skipped.append(f"{path}: marked as junk (-1)")
            else:
                listing.records.append(_record(path, match.groupdict()))
        if listing.records:
            return listing
    raise BadDatasetError(
        f"None of the {len(names)} files fits a known layout. "
        f"Lay the images out as one of: {', '.join(_PATTERNS)}."
    )
