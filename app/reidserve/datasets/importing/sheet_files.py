"""Finding the sheet of labels among an import's files, and the files that its rows name."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from posixpath import basename, dirname, join, normpath, splitext
from urllib.parse import unquote

from reidserve.datasets.importing.file_kinds import is_clutter, is_utf8, suffix
from reidserve.datasets.importing.options import ImportOptions
from reidserve.datasets.importing.sheets import SHEET_NAME, Row, read_sheet
from reidserve.datasets.importing.sources import Files
from reidserve.datasets.records import Listing, Record, Skipped
from reidserve.errors import BadDatasetError
from reidserve.imaging.boxes import Box

_WORKBOOKS = ("xlsx", "xlsm")
_UNREADABLE = ("xls", "xlsb", "ods", "numbers")
_LARGEST_SHEET = 256 * 2**20
_SPARE_ROWS = 200_000
"""How many rows a sheet may have beyond one for each file: for boxes, or files that are gone."""

_LABEL_STUDIO = re.compile(
    r"^(?:https?://[^/]+)?/data/(?:upload/\d+/[0-9a-f]{8}-|local-files/\?d=)"
)
"""What Label Studio puts before a file's name or path."""


def find_sheet(paths: Iterable[str]) -> str | None:
    sheets = [
        path
        for path in sorted(paths)
        if suffix(path) in ("csv", "tsv", *_WORKBOOKS, *_UNREADABLE) and not is_clutter(path)
    ]
    sheets = (
        [path for path in sheets if basename(path).lower() == SHEET_NAME]
        or [path for path in sheets if splitext(basename(path))[0].lower() == "labels"]
        or sheets
    )
    if len(sheets) > 1:
        raise BadDatasetError(
            f"Both {sheets[0]!r} and {sheets[1]!r} may hold the labels. Call only one of them "
            f"{SHEET_NAME} or labels.xlsx, or take the labels from the paths with labels=paths."
        )
    return sheets[0] if sheets else None


def list_sheet(files: Files, sheet_path: str, options: ImportOptions) -> Listing:
    if suffix(sheet_path) in _UNREADABLE:
        raise BadDatasetError("Save it as .xlsx or 'CSV UTF-8', or ignore it with labels=paths.")
    if files[sheet_path].size > _LARGEST_SHEET:
        raise BadDatasetError(f"It has over {_LARGEST_SHEET:,} bytes. Split the import.")
    is_workbook = suffix(sheet_path) in _WORKBOOKS
    sheet = read_sheet(files[sheet_path].read(), options, len(files) + _SPARE_ROWS, is_workbook)
    by_suffix = _SuffixIndex(path for path in files if not is_clutter(path))
    records: dict[tuple[str, Box | None], Record] = {}
    skipped = []
    for row in sheet.rows:
        beside = normpath(join(dirname(sheet_path), row.record.path))
        path = beside if beside in files else _locate(row, by_suffix)
        if path is None:
            absent = f"named on line {row.line} of the sheet, but not there"
            skipped.append(Skipped(row.record.path, absent))
        elif row.skip:
            skipped.append(Skipped(path, row.skip))
        elif earlier := records.get((path, row.record.box)):
            if earlier.labels != row.record.labels:
                raise BadDatasetError(
                    f"Line {row.line} gives {row.record.path!r} other labels than an earlier line. "
                    "Keep one. If they are people in one frame, head their boxes "
                    "'left,top,right,bottom'."
                )
            skipped.append(Skipped(path, f"named again on line {row.line}, and taken once"))
        else:
            renamed = bool(_LABEL_STUDIO.match(row.record.path))
            filename = basename(path) if renamed else row.record.filename
            records[path, row.record.box] = replace(row.record, path=path, filename=filename)
    if not records:
        raise BadDatasetError(
            f"None of its rows gives an image. The first is {skipped[0]}. Give each file's path "
            "from the sheet's folder."
            if skipped
            else "It has no rows. Fill it in, or take the labels from the paths with labels=paths."
        )
    _check_nobody_is_twice_in_a_frame(records.values())
    named = {path for path, _ in records} | {each.path for each in skipped} | {sheet_path}
    skipped += [
        Skipped(path if is_utf8(path) else ascii(path), "not named in the sheet")
        for path in sorted(files.keys() - named)
    ]
    layout = "workbook" if is_workbook else "CSV"
    found = list(records.values())
    return Listing(layout, found, skipped, sheet.ignored_columns, sheet.notes, sheet.fields)


def _locate(row: Row, by_suffix: "_SuffixIndex") -> str | None:
    """The file that a bare name, another machine's path or a web address means."""
    given = row.record.path
    found = by_suffix.matches(given) or by_suffix.matches(
        unquote(_LABEL_STUDIO.sub("", given, count=1))
    )
    if len(found) > 1:
        raise BadDatasetError(
            f"{given!r} on line {row.line} may be {found[0]!r} or {found[1]!r}. "
            "Give the path from the sheet's folder."
        )
    return found[0] if found else None


def _check_nobody_is_twice_in_a_frame(records: Iterable[Record]) -> None:
    seen = set()
    for record in records:
        if record.labels.identity and (record.path, record.labels.identity) in seen:
            raise BadDatasetError(
                f"Two boxes of {record.path!r} are both {record.labels.identity!r}. If that column "
                "holds classes and not people, head it 'class'. If not, keep one of the boxes."
            )
        seen.add((record.path, record.labels.identity))


def folded(path: str) -> str:
    """A path as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", path).casefold()


class _SuffixIndex:
    """Finds paths by how they end. They are kept backwards and sorted, so a search bisects."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._sorted = sorted((self._backwards(path), path) for path in paths)
        self._longest = max((len(key) for key, _ in self._sorted), default=0)

    def matches(self, given: str) -> list[str]:
        """Up to two paths that end in `given`, else the longest path that `given` ends in."""
        wanted = self._backwards(normpath(given))[: self._longest + 1]
        if found := [path for key, path in self._from(wanted) if key.startswith(wanted)]:
            return found
        while wanted := wanted[: wanted.rfind("/", 0, -1) + 1]:
            if found := [path for key, path in self._from(wanted) if key == wanted]:
                return found
        return []

    def _from(self, key: str) -> list[tuple[str, str]]:
        start = bisect_left(self._sorted, (key, ""))
        return self._sorted[start : start + 2]

    @staticmethod
    def _backwards(path: str) -> str:
        return folded(f"/{path}")[::-1]
