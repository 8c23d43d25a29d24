"""The rows of a CSV file or an Excel workbook, as text, from its header on."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import chain, islice
from typing import Any

from reidserve.datasets.importing.sources import Limits, check_encoding, open_archive
from reidserve.errors import BadDatasetError

Rows = Iterator[tuple[int, list[str]]]
"""Each row's line number and cells. The header comes first, and there are none without one."""

IsHeader = Callable[[list[str]], bool]

_DELIMITERS = ",;\t|"
_TITLE_LINES = 100
_LONGEST_LINE = 2**20
_MOST_COLUMNS = 2**14
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")

_WORKBOOK_LIMITS = Limits(unpacked_bytes=64 * 2**20, entries=10_000)
_MOST_WORKBOOK_CELLS = 2**24
"""A cell far to the right stands for all the empty ones before it."""


def csv_rows(content: bytes, encoding: str | None, is_header: IsHeader, max_lines: int) -> Rows:
    text = _text_lines(content, encoding or "UTF-8", max_lines)
    for above, line in enumerate(islice(text, _TITLE_LINES)):
        for delimiter in _DELIMITERS:
            if is_header(line.split(delimiter, _MOST_COLUMNS)):
                # What stands above may be any text, so it is blanked rather than parsed.
                rows = _parsed(chain(["\n"] * above, [line], text), delimiter)
                return islice(rows, above, None)
    return iter(())


def _text_lines(content: bytes, encoding: str, max_lines: int) -> Iterator[str]:
    check_encoding(encoding)
    remedy = "Save it as 'CSV UTF-8', or give a sheet_encoding such as cp1252, gbk or utf-16."
    text = io.TextIOWrapper(io.BytesIO(content), encoding, "surrogateescape", newline="")
    try:
        for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), start=1):
            if len(line) == _LONGEST_LINE or number > max_lines:
                raise BadDatasetError(f"At line {number} it is too long to be a sheet of labels.")
            if _NOT_TEXT.search(line):
                raise BadDatasetError(
                    f"Line {number} is not {encoding}, or holds a NUL character. {remedy}"
                )
            yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise BadDatasetError(f"It is not {encoding}. {remedy}") from None


def _parsed(lines: Iterable[str], delimiter: str) -> Rows:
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


def workbook_rows(content: bytes, is_header: IsHeader, max_lines: int) -> Rows:
    """The rows of the one worksheet that has a header."""
    import openpyxl  # It loads NumPy, which a client does not otherwise need.

    try:
        with open_archive(io.BytesIO(content), _WORKBOOK_LIMITS), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and other parts that it drops.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        headed = {}
        for worksheet in book.worksheets:
            rows = _worksheet_rows(worksheet, max_lines)
            if header := next((r for r in islice(rows, _TITLE_LINES) if is_header(r[1])), None):
                headed[worksheet.title] = chain([header], rows)
        if len(headed) < 2:
            yield from chain(*headed.values())
            return
    except Exception as error:  # On damaged input, openpyxl raises nearly any type.
        raise BadDatasetError(
            "It is too large, has a password, or is no .xlsx workbook "
            f"({type(error).__name__}). Save it as 'CSV UTF-8'."
        ) from error
    raise BadDatasetError(f"The worksheets {list(headed)[:5]} all list files. Keep one.")


def _worksheet_rows(worksheet: Any, max_lines: int) -> Rows:
    worksheet.reset_dimensions()  # Some programs state a wrong size, and rows would be lost.
    cells = 0
    for number, row in enumerate(worksheet.iter_rows(), start=1):
        cells += len(row)
        if number > max_lines or cells > _MOST_WORKBOOK_CELLS:
            raise OverflowError
        yield number, [_as_shown(cell) for cell in row]


def _as_shown(cell: Any) -> str:
    """A number keeps the leading zeros that its format shows."""
    if isinstance(cell.value, date):
        return cell.value.isoformat()
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)
