"""The boxes that the user's own tracker wrote, in the text format of MOTChallenge.

A line is `frame, id, left, top, width, height`, then optionally a confidence and more.
"""

import codecs
import csv
import io
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reidserve.arrays import Bools, Doubles, Floats, Ints
from reidserve.errors import ReidError

MAX_BOXES = 10_000_000
_LONGEST_LINE = 10_000
_LARGEST_NUMBER = 2**53

_COLUMNS = {
    "frame": r"frame(id|idx|index|no|num|number)?",
    "id": r"(track|tracker|object|obj|person|target)?id|track|identity",
    "left": r"(bb|bbox|box)?(left|x|x1|xmin)",
    "top": r"(bb|bbox|box)?(top|y|y1|ymin)",
    "width": r"(bb|bbox|box)?(width|w)",
    "height": r"(bb|bbox|box)?(height|h)",
}
_FORM = f"Each line must start with {', '.join(_COLUMNS)}, in pixels."
_PEOPLE_CLASSES = (1, 2, 7)
"""Walking, on a vehicle and standing, in the ground truth of MOT16 and later."""


class BadTracksError(ReidError):
    """A file that cannot be read as tracks."""


@dataclass(frozen=True)
class Passages:
    """For each box of a `MotTracks`, its place in a run of boxes with one id."""

    first_rows: Ints
    is_last: Bools
    is_return: Bools
    """Whether it starts a run, and its id had an earlier one."""


@dataclass(frozen=True)
class MotTracks:
    """A row for each box, in the order of their frames."""

    frames: Ints
    """Counted from 1."""
    ids: Ints
    boxes: Floats
    """(boxes, 4): left, top, right and bottom."""
    warnings: list[str]

    def passages(self, longest_gap: float) -> Passages:
        """Trackers reuse their ids, so an id's boxes are split at longer gaps, in frames."""
        by_id = np.argsort(self.ids, kind="stable")
        same_id = np.append(False, np.diff(self.ids[by_id]) == 0)
        starts = ~same_id | (np.diff(self.frames[by_id], prepend=0) > longest_gap)
        by_frame = np.argsort(by_id)
        first_rows = by_id[starts][starts.cumsum() - 1]
        return Passages(
            first_rows[by_frame], np.roll(starts, -1)[by_frame], (starts & same_id)[by_frame]
        )


def read_mot(data: bytes) -> MotTracks:
    if data.count(b"\n") > MAX_BOXES + 1:
        raise BadTracksError(f"The tracks file has over {MAX_BOXES:,} lines. Split the video.")
    numbers = array("d")
    for row in _rows(data):
        numbers.extend(row)
    table = np.frombuffer(numbers).reshape(-1, 10)
    lines, frames, ids, sizes = table[:, 0], table[:, 1], table[:, 2], table[:, 5:7]
    if not len(table):
        raise BadTracksError(f"The tracks file has no boxes. {_FORM}")
    _refuse(lines, ~(abs(table[:, 1:7]) < _LARGEST_NUMBER).all(axis=1), "a number is out of range")
    _refuse(lines, (frames < 0) | (frames % 1 != 0), "the frame is not a whole number from 1 up")
    _refuse(lines, ids % 1 != 0, "the id is not a whole number")
    _refuse(lines, (sizes < 0).any(axis=1), "the width or the height is negative")
    if sizes.max() <= 2:
        raise BadTracksError(f"The tracks file's boxes seem to be shares of the frame. {_FORM}")
    if (ids < 0).all():
        raise BadTracksError(
            "Every id in the tracks file is -1, so it holds detections and no tracks. Give a "
            "tracker's output, or leave the file out."
        )
    warnings = []
    if frames.min() == 0:
        frames += 1
        warnings.append("The tracks file has a frame 0, which was taken for the first frame.")
    table = table[(ids >= 0) & (sizes > 0).all(axis=1) & ~_ignored(*table[:, 7:].T)]
    if not len(table):
        raise BadTracksError("Every box in the tracks file is marked to be ignored, or is empty.")

    table = table[np.lexsort((table[:, 2], table[:, 1]))]
    same = table[1:, 1:7] == table[:-1, 1:7]
    repeats = same.all(axis=1)
    clashes = same[:, :2].all(axis=1) & ~repeats
    _refuse(table[1:, 0], clashes, "its id has another box in the same frame")
    table = table[np.append(True, ~repeats)]
    boxes = np.hstack([table[:, 3:5], table[:, 3:5] + table[:, 5:7]]).astype(np.float32)
    return MotTracks(table[:, 1].astype(np.int64), table[:, 2].astype(np.int64), boxes, warnings)


def _rows(data: bytes) -> Iterator[list[float]]:
    """For each line of numbers: its number, and its first nine values or NaN."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = io.TextIOWrapper(io.BytesIO(data), "utf-16" if is_wide else "utf-8-sig", "replace")
    columns: list[int] | None = None
    marks: set[str] = set()
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
        if number > MAX_BOXES + 1 or len(line) == _LONGEST_LINE:
            raise BadTracksError(f"At line {number}, the tracks file is too long. {_FORM}")
        cells = _cells(line)
        if not any(cells) or line.startswith(("#", "sep=")):
            continue
        if columns is None:
            columns = list(range(9))
            if not any(re.fullmatch(r"[-+.,\de]+", cell) for cell in cells):
                columns = _named_columns(cells, number)
                continue
        marks.update(*(cells[column] for column in columns[:6] if column < len(cells)))
        if {",", "."} <= marks:
            raise BadTracksError(
                f"By line {number}, the tracks file has numbers with commas and with points. "
                "Write them with one decimal mark, and with none between thousands."
            )
        # Where a comma is the decimal mark, spreadsheets put semicolons or tabs between cells.
        if "," in marks and (";" in line or "\t" in line):
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            needed = [float(cells[column]) for column in columns[:6]]
        except (ValueError, IndexError):
            raise BadTracksError(
                f"Line {number} of the tracks file is {line.strip()[:60]!r}. {_FORM}"
            ) from None
        # Only ground truth has nine columns with a flag, a class and a visibility.
        rest = [cells[column] for column in columns[6:] if column < len(cells)]
        rest = rest if any(cells[8:9]) and not any(cells[9:]) else rest[:1]
        yield [number, *needed, *map(_optional, [*rest, "", "", ""][:3])]


def _cells(line: str) -> list[str]:
    line = line.strip()
    if not (delimiter := next((each for each in (";", ",\t", "\t", ",") if each in line), None)):
        return line.replace('"', "").split()
    [cells] = csv.reader([line], delimiter=delimiter[0], skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _named_columns(header: list[str], line: int) -> list[int]:
    names = [re.sub("[^a-z0-9]", "", cell.lower()) for cell in header]
    columns = []
    for column, pattern in _COLUMNS.items():
        places = [place for place, name in enumerate(names) if re.fullmatch(pattern, name)]
        if not places:
            raise BadTracksError(
                f"Line {line} of the tracks file is a header without the {column}. {_FORM}"
            )
        columns.append(places[0])
    return list(range(9)) if columns == list(range(6)) else columns


def _optional(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _ignored(flags: Doubles, classes: Doubles, visibilities: Doubles) -> Bools:
    """The boxes that ground truth says to leave out. A tracker's confidence is no such flag."""
    is_ground_truth = np.isin(flags, (0, 1)).all() and flags.any()
    ignored = (flags == 0) & is_ground_truth
    if is_ground_truth and (classes >= 1).all() and (visibilities >= 0).all():
        ignored |= ~np.isin(classes, _PEOPLE_CLASSES) | (visibilities == 0)
    return np.asarray(ignored, bool)


def _refuse(lines: Doubles, wrong: Bools | np.bool_, fault: str) -> None:
    if wrong.any():
        raise BadTracksError(
            f"In line {lines[wrong].min():.0f} of the tracks file, {fault}. {_FORM}"
        )
