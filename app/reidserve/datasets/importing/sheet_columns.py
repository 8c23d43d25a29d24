"""What the columns of a sheet hold, going by their headings."""

import re
from collections.abc import Sequence

from reidserve.datasets.importing.label_parsing import LABELS
from reidserve.errors import BadDatasetError
from reidserve.imaging.boxes import BoxFormat

COLUMNS = ("file", *LABELS, "uploaded_as")

_SYNONYMS = {
    "file": "filename filepath path image imagepath imagename imagefile img imgpath",
    "identity": "person personid personname pid label choice",
    "camera": "cameraid cameraname cam camid",
    "track_id": "track trackerid tracklet trackletid",
    "captured_at": "time timestamp datetime",
    "class": "classname category",
    "box": "bbox boundingbox",
}
_COLUMN_OF = {
    heading: column
    for column in (*COLUMNS, *_SYNONYMS)
    for heading in (column.replace("_", ""), *_SYNONYMS.get(column, "").split())
}

_LEFT, _TOP = "xmin minx x1 left xtl x0 x", "ymin miny y1 top ytl y0 y"
_CENTRE = ("cx xc xcenter xcentre centerx centrex", "cy yc ycenter ycentre centery centrey")
_SIZE = ("width w", "height h")
_BOXES: dict[BoxFormat, tuple[str, ...]] = {
    "xyxy": (_LEFT, _TOP, "xmax maxx x2 right xbr", "ymax maxy y2 bottom ybr"),
    "cxcywh": (*_CENTRE, *_SIZE),
    "xywh": (_LEFT, _TOP, *_SIZE),
}
"""Corners come first, since beside them a width and a height are often the frame's."""


def normalise(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


def is_header(headings: Sequence[str]) -> bool:
    return any(_COLUMN_OF.get(normalise(heading)) == "file" for heading in headings)


def find_columns(headings: Sequence[str]) -> dict[str, int]:
    """The place of each column that is known."""
    places: dict[str, int] = {}
    for place, heading in enumerate(headings):
        column = _COLUMN_OF.get(normalise(heading))
        if column and places.setdefault(column, place) != place:
            rivals = [headings[places[column]], heading]
            raise BadDatasetError(f"The columns {rivals} all give the {column}. Keep one.")
    return places


def find_box(headings: Sequence[str]) -> tuple[BoxFormat, list[int]] | None:
    """The format and the places of four columns that hold a box.

    A heading such as `bbox_width` goes before a bare `width`, which may be the frame's.
    """
    places = {normalise(heading): place for place, heading in enumerate(headings)}
    for box_format, sides in _BOXES.items():
        spellings = [
            [prefix + name for prefix in ("bbox", "box", "bb", "") for name in side.split()]
            for side in sides
        ]
        found = [[places[name] for name in names if name in places] for names in spellings]
        if all(found):
            return box_format, [each[0] for each in found]
    return None
