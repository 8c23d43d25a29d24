"""Labels in a CSV file: read as spreadsheets save it, and written so that text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import chain, islice
from posixpath import basename
from typing import Any, TextIO

from pydantic import TypeAdapter, ValidationError

from reidserve.datasets.records import ImageLabels, Record
from reidserve.errors import BadDatasetError

SHEET_NAME = "labels.csv"

_LABELS = tuple(field.name for field in fields(ImageLabels))
_COLUMNS = ("file", *_LABELS, "uploaded_as")
_SYNONYMS = {
    "file": ("filename", "filepath", "path", "image", "imagepath"),
    "identity": ("person", "personid", "pid", "label"),
    "camera": ("cameraid", "cam", "camid"),
    "track_id": ("track",),
    "captured_at": ("time", "timestamp", "datetime"),
}
_COLUMN_OF = {
    heading: column
    for column in _COLUMNS
    for heading in (column.replace("_", ""), *_SYNONYMS.get(column, ()))
}
_DELIMITERS = ",;\t|"
_TITLE_LINES = 100
_LONGEST_LINE = 2**20
_SPARE_LINES = 2**20
"""A spreadsheet may save all of its rows, however empty."""

_MOST_COLUMNS = 2**14
_MOST_VALUES = 2**22
"""Keys and values in all rows' metadata. Parsed, each takes many times the room of its text."""

_NOT_TEXT = re.compile(r"[\x00\udc80-\udcff]")

_VALID_LABELS = TypeAdapter(ImageLabels)


@dataclass(frozen=True)
class Row:
    line: int
    record: Record
    """Its path is as the sheet gives it, but with `/`, and may be empty."""
    is_junk: bool


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    ignored_columns: tuple[str, ...]


def write_sheet(stream: TextIO, records: Iterable[Record]) -> None:
    """Write to a stream opened with `newline=""` and `utf-8-sig`, by which Excel knows UTF-8."""
    writer = csv.writer(stream)
    writer.writerow(_COLUMNS)
    for record in records:
        values = (record.path, *(getattr(record.labels, name) for name in _LABELS), record.filename)
        writer.writerow(map(_cell, values))


def read_sheet(content: bytes, time_format: str | None = None, max_rows: int = 2**20) -> Sheet:
    """Times are ISO 8601, unless `time_format` gives their `strptime` format."""
    headings, lines = _find_header(_text_lines(content, max_rows + _SPARE_LINES))
    columns = [_column(heading) for heading in headings]
    for column in _COLUMNS:
        rivals = [heading for heading in headings if _column(heading) == column]
        if len(rivals) > 1:
            raise BadDatasetError(f"The columns {rivals} all give the {column}. Keep one.")
    rows, values = [], 0
    for line, cells in lines:
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise BadDatasetError(
                f"Line {line} has more cells than the header. Quote text that holds the separator."
            )
        if any(cell.strip() for cell in cells) and cells != headings:
            named = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
            values += sum(map(named.get("metadata", "").count, ",:[{"))
            if values > _MOST_VALUES:
                raise BadDatasetError(f"By line {line} it has too much metadata. Split the import.")
            rows.append(_row(line, named, time_format))
        if len(rows) > max_rows:
            raise BadDatasetError("It has far more rows than there are files. Remove the others.")
    return Sheet(rows, tuple(each for each in headings if each.strip() and not _column(each)))


def _column(heading: str) -> str | None:
    return _COLUMN_OF.get(re.sub(r"[\W_]", "", heading).casefold())


def _text_lines(content: bytes, max_lines: int) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "surrogateescape", newline="")
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE or number > max_lines:
            raise BadDatasetError(f"At line {number} it is too long to be a sheet of labels.")
        if _NOT_TEXT.search(line):
            raise BadDatasetError(
                f"Line {number} is not UTF-8, or holds a NUL character. Save it as 'CSV UTF-8'."
            )
        yield line


def _parsed(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    length = 0

    def bounded() -> Iterator[str]:
        """Quoted line breaks let one row run on over any number of lines."""
        nonlocal length
        for line in lines:
            length += len(line)
            if length > _LONGEST_LINE:
                raise csv.Error("the row is too long")
            yield line

    reader = csv.reader(bounded(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if len(cells) > _MOST_COLUMNS:
                raise csv.Error(f"it has over {_MOST_COLUMNS:,} cells")
            length = 0
            yield reader.line_num, cells
    except csv.Error as error:
        raise BadDatasetError(
            f"Line {reader.line_num} is not CSV ({error}). Check its quotation marks."
        ) from None


def _find_header(text: Iterator[str]) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The first line that heads a column of files, and the lines after it."""
    for above, line in enumerate(islice(text, _TITLE_LINES)):
        for delimiter in _DELIMITERS:
            if "file" in map(_column, line.split(delimiter, _MOST_COLUMNS)):
                # What stands above may be any text, so it is blanked rather than parsed.
                lines = _parsed(chain(["\n"] * above, [line], text), delimiter)
                return next(cells for _, cells in lines if cells), lines
    raise BadDatasetError(
        "No column is headed 'file'. Add a header such as 'file,identity,camera,track,time', "
        "or take the labels from the paths with labels=paths."
    )


def _row(line: int, cells: dict[str, str], time_format: str | None) -> Row:
    given = {column: text for column, cell in cells.items() if (text := _text(cell))}
    labels: dict[str, Any] = {name: given[name] for name in _LABELS if name in given}

    def refusal(column: object, fault: str) -> BadDatasetError:
        value = given[str(column)][:100]
        return BadDatasetError(f"Line {line} has {value!r} for {column}: {fault}.")

    try:
        if "captured_at" in labels:
            labels["captured_at"] = _moment(labels["captured_at"], time_format)
    except (ValueError, re.error):
        fault = "write it as 2026-03-31 14:05:00, or give a time_format such as '%d/%m/%Y %H:%M'"
        raise refusal("captured_at", fault) from None
    try:
        if "metadata" in labels:
            labels["metadata"] = json.loads(labels["metadata"])
    except (ValueError, RecursionError):
        raise refusal("metadata", "write a JSON object") from None
    try:
        checked = _VALID_LABELS.validate_python(labels)
    except ValidationError as error:
        raise refusal(error.errors()[0]["loc"][0], error.errors()[0]["msg"]) from None
    path = given.get("file", "").replace("\\", "/")
    record = Record(path, given.get("uploaded_as", basename(path)), checked)
    return Row(line, record, is_junk=cells.get("identity", "").strip() == "-1")


def _moment(text: str, time_format: str | None) -> datetime:
    if time_format:
        return datetime.strptime(text, time_format)
    if re.match(r"\d{9}", text):  # `fromisoformat` reads some Unix times as dates in the 1700s.
        raise ValueError(text)
    return datetime.fromisoformat(text.replace("/", "-"))


def _needs_guard(text: str) -> bool:
    """Whether a spreadsheet would run the text or drop its zeros, or `_text` would change it."""
    return bool(re.match(r"[=+\-@']|0\d+$", text)) or text != text.strip()


def _cell(value: str | datetime | dict[str, Any] | None) -> str:
    if isinstance(value, str):
        return f"'{value}" if _needs_guard(value) else value
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell.strip()
