"""Labels in a sheet: read as programs and people save it, and written so that text stays text."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from posixpath import basename
from typing import Any, TextIO

from reidserve.datasets.importing import non_names
from reidserve.datasets.importing.label_parsing import EDITABLE, LABELS, NAMES, read_labels
from reidserve.datasets.importing.options import DEFAULT_OPTIONS, ImportOptions
from reidserve.datasets.importing.sheet_columns import (
    COLUMNS,
    find_box,
    find_columns,
    is_header,
    normalise,
)
from reidserve.datasets.importing.sheet_formats import Rows, csv_rows, workbook_rows
from reidserve.datasets.records import CutFrom, Record, tidy
from reidserve.errors import BadDatasetError
from reidserve.imaging.boxes import Box, BoxFormat, parse_box

SHEET_NAME = "labels.csv"

_MOST_EMPTY_LINES = 2**20
"""A spreadsheet may save all of its rows, however empty."""

_MOST_METADATA_VALUES = 2**22
"""Keys and values in all rows' metadata. Parsed, each takes many times the room of its text."""

_DECIMAL_COMMA = re.compile(r"(?<=\b0),|,(?!\d{3}\b)")
"""A decimal comma in a box's coordinate. It skips 1,158, which is ambiguous and so refused."""

_VAGUE_HEADINGS = ("label", "choice")
"""Headings that may stand over identities or over a detector's classes."""
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


@dataclass(frozen=True)
class Row:
    line: int
    record: Record
    """Its path is as the sheet gives it, but with `/`, and may be empty."""
    skip: str | None
    """Why the row is to be left out."""


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    ignored_columns: tuple[str, ...]
    fields: tuple[str, ...]
    notes: tuple[str, ...]


Cells = dict[str, str]
"""A row's text by column, without the empty cells."""


def write_sheet(stream: TextIO, records: Iterable[Record]) -> None:
    """Write to a stream opened with `newline=""` and `utf-8-sig`, by which Excel knows UTF-8."""
    writer = csv.writer(stream)
    writer.writerow(COLUMNS)
    for record in records:
        values = (record.path, *(getattr(record.labels, name) for name in LABELS), record.filename)
        writer.writerow(map(_cell, values))


def read_sheet(
    content: bytes,
    options: ImportOptions = DEFAULT_OPTIONS,
    max_rows: int = 2**20,
    is_workbook: bool = False,
) -> Sheet:
    max_lines = max_rows + _MOST_EMPTY_LINES
    if is_workbook:
        lines = workbook_rows(content, is_header, max_lines)
    else:
        encoding = options.sheet_encoding or options.encoding
        lines = csv_rows(content, encoding, is_header, max_lines)
    _, headings = next(lines, (0, []))
    places = {column: [place] for column, place in find_columns(headings).items()}
    if "file" not in places:
        raise BadDatasetError(
            "No column is headed 'file'. Add a header such as 'file,identity,camera,track,time', "
            "or take the labels from the paths with labels=paths."
        )
    box_format = _choose_box(headings, places, options)
    rows = _read_cells(lines, headings, places, max_rows)
    _detect_class_column(rows.values(), headings, places)
    # An export writes each label exactly, so there "NA" is somebody's name.
    placeholders = [] if "uploaded_as" in places else _drop_placeholders(rows.values())
    read = [_row(line, cells, options.time_format, box_format) for line, cells in rows.items()]
    if box_format and not options.box_format:
        _check_files_are_frames(read, box_format)
    used = {place for some in places.values() for place in some}
    ignored = tuple(each for at, each in enumerate(headings) if each.strip() and at not in used)
    notes = non_names.note_on(placeholders)
    if "identity" not in places and ignored:
        notes += ("No column gives the identity. If one should, head it 'identity'.",)
    fields = tuple(label for label in EDITABLE if label in places)
    return Sheet(read, ignored, fields, notes)


def _choose_box(
    headings: Sequence[str], places: dict[str, list[int]], options: ImportOptions
) -> BoxFormat | None:
    """The format of the boxes that are to be cut. Their columns are put into `places`."""
    asked, four = options.box_format, find_box(headings)
    if asked == "none":
        places.pop("box", None)
        return None
    if four:
        places["box"] = four[1]
        if asked and ("wh" in asked) != ("wh" in four[0]):
            raise BadDatasetError(f"Its boxes are headed as {four[0]}, but box_format is {asked}.")
        return asked or four[0]
    if "box" in places and not asked:
        raise BadDatasetError(
            f"The column {headings[places['box'][0]]!r} may hold two corners, or a corner and a "
            "size. Give box_format=xyxy or box_format=xywh, or box_format=none to ignore it."
        )
    if asked and "box" not in places:
        raise BadDatasetError("It has no boxes. Head them 'box', or 'left,top,right,bottom'.")
    return asked


def _read_cells(
    lines: Rows, headings: list[str], places: dict[str, list[int]], max_rows: int
) -> dict[int, Cells]:
    rows, values = {}, 0
    for line, cells in lines:
        if any(cell.strip() for cell in cells[len(headings) :]):
            raise BadDatasetError(
                f"Line {line} has more cells than the header. Quote text that holds the separator."
            )
        if not any(cell.strip() for cell in cells) or cells == headings:
            continue
        rows[line] = {
            column: text
            for column, some in places.items()
            if (text := ";".join(cells[at] for at in some if at < len(cells))).strip()
        }
        values += sum(map(rows[line].get("metadata", "").count, ",:[{"))
        if values > _MOST_METADATA_VALUES:
            raise BadDatasetError(f"By line {line} it has too much metadata. Split the import.")
        if len(rows) > max_rows:
            raise BadDatasetError("It has far more rows than there are files. Remove the others.")
    return rows


def _detect_class_column(
    rows: Collection[Cells], headings: Sequence[str], places: dict[str, list[int]]
) -> None:
    """A column that says "person" holds a detector's classes, even if it is headed `label`."""

    def says_person(column: str) -> bool:
        return any(
            non_names.PERSON_CLASS.fullmatch(cells.get(column, "").strip()) for cells in rows
        )

    if says_person("identity") and normalise(headings[places["identity"][0]]) in _VAGUE_HEADINGS:
        places["class"] = places.pop("identity")
        for cells in rows:
            cells["class"] = cells.pop("identity", "")
    elif not says_person("class"):
        places.pop("class", None)
        for cells in rows:
            cells.pop("class", None)


def _drop_placeholders(rows: Collection[Cells]) -> list[str]:
    """Empty the cells that stand for a gap, and return the identities among them."""
    dropped = []
    for cells in rows:
        identity = tidy(cells.get("identity", ""))
        if non_names.is_placeholder(identity):
            dropped.append(cells.pop("identity"))
        for column in ("camera", "track_id", "captured_at"):
            text = cells.get(column, "").strip()
            if non_names.is_missing(text) or non_names.is_junk(text):
                del cells[column]
    for column in NAMES:  # pandas writes 7 as 7.0 throughout a column that has a gap.
        filled = [cells for cells in rows if column in cells]
        if all(_WHOLE_FLOAT.fullmatch(cells[column]) for cells in filled):
            for cells in filled:
                cells[column] = cells[column].removesuffix(".0")
    return dropped


def _row(line: int, cells: Cells, time_format: str | None, box_format: BoxFormat | None) -> Row:
    given = {column: _text(cell) for column, cell in cells.items()}
    given = {column: text for column, text in given.items() if column not in NAMES or tidy(text)}
    path = given.get("file", "").replace("\\", "/")
    labels = read_labels(given, time_format, f"Line {line}")
    record = Record(path, given.get("uploaded_as", basename(path)), labels)
    skip = None
    identity = cells.get("identity", "").strip()
    if identity == "-1" or (non_names.is_junk(identity) and "uploaded_as" not in cells):
        skip = non_names.JUNK
    elif given.get("class") and not non_names.PERSON_CLASS.fullmatch(given["class"]):
        skip = f"line {line} gives it the class {given['class'][:100]!r}, which is not person"
    elif box_format and all(
        not n or non_names.is_missing(n) for n in given.get("box", "").split(";")
    ):
        skip = f"line {line} gives it no box"
    elif box_format:
        try:
            text = _DECIMAL_COMMA.sub(".", given["box"]) if ";" in given["box"] else given["box"]
            record = replace(record, box=Box(parse_box(text), box_format))
        except ValueError as error:
            raise BadDatasetError(f"Line {line} has {given['box'][:100]!r}: {error}.") from None
    return Row(line, record, skip)


def _check_files_are_frames(rows: Sequence[Row], box_format: BoxFormat) -> None:
    """A sheet of crops may say where each was cut from, and cutting again would spoil them."""
    if rows and len({row.record.path for row in rows}) == len(rows):
        raise BadDatasetError(
            "It gives each file one box, so the files may be whole frames or crops. To cut the "
            f"boxes out, give box_format={box_format}. For crops, give box_format=none."
        )


def _needs_quote(text: str) -> bool:
    """Whether a spreadsheet would run the text or drop its zeros, or reading would change it."""
    return bool(re.match(r"[=+\-@']|0\d+$", text)) or text != text.strip()


def _cell(value: str | datetime | dict[str, Any] | CutFrom | None) -> str:
    if isinstance(value, str):
        return f"'{value}" if _needs_quote(value) else value
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, CutFrom):
        value = {name: part for name, part in vars(value).items() if part is not None} or None
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_quote(cell[1:]) else cell.strip()
