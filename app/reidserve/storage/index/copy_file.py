"""The file of a saved copy: a header, then a row of fixed size for each image, ordered by id.

Each row has its own checksum, so one can be blanked in place, whatever the size of the file.
"""

import os
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Bools, Doubles, Floats, Ints
from reidserve.storage.index.codes import Codes
from reidserve.storage.index.selection import Projection

_BLANK = 0
"""The stamp of a row whose image has been deleted. Only its id is left."""


class UnusableCopyError(Exception):
    """The file is damaged, or another model's."""


@dataclass(frozen=True)
class Copy:
    """At least one image, in the order of their ids."""

    ids: Ints
    stamps: Doubles
    """When each was created, in seconds."""
    codes: Codes

    def offer(self, ids: Ints, stamps: Doubles) -> tuple[Bools, Codes]:
        """Which of these images it knows, and a row for each that is right for those."""
        rows = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        return (self.ids[rows] == ids) & (self.stamps[rows] == stamps), self.codes.select(rows)


def write(file: IO[bytes], held: Copy, alive: Bools, projection: Projection) -> None:
    """Write those of the rows that are alive."""
    count, width = int(np.count_nonzero(alive)), held.codes.steps.shape[1]
    rows = np.zeros(count, _row_type(width))
    rows["id"], rows["stamp"] = held.ids[alive], held.stamps[alive]
    for name, part in held.codes._asdict().items():
        rows[name] = part[alive]
    rows["sum"] = _sums(rows)
    for entry in (projection.reduction_id, _witness(projection), (count, width)):
        np.save(file, np.asarray(entry))
    file.write(rows.view(np.uint8).data)


def read(path: Path, projection: Projection) -> Copy | None:
    """The rows that are not blank, if there are any."""
    with path.open("rb") as file:
        reduction_id, witness, rows = _mapped(file)
    wanted = _witness(projection)
    alike = witness.shape == wanted.shape and np.allclose(witness, wanted, atol=1e-4)
    if reduction_id != projection.reduction_id or not alike:
        raise UnusableCopyError("it is of another model")
    if (rows["sum"] != _sums(rows)).any():
        raise UnusableCopyError("a row does not match its checksum")
    kept = rows["stamp"] != _BLANK
    codes = Codes(*(rows[name][kept] for name in Codes._fields))
    return Copy(rows["id"][kept], rows["stamp"][kept], codes) if kept.any() else None


def blank(path: Path, image_ids: Iterable[int]) -> None:
    """Overwrite the rows of those of the images that have one."""
    with path.open("r+b") as file:
        *_, rows = _mapped(file)
        start, ids = file.seek(0, os.SEEK_END) - rows.nbytes, rows["id"]
        row = np.zeros(1, rows.dtype)
        for image_id in image_ids:
            place = bisect_left(ids, image_id)  # NumPy's search would first copy the whole column.
            if place < len(ids) and ids[place] == image_id and rows["stamp"][place] != _BLANK:
                row["id"] = image_id
                row["sum"] = _sums(row)
                os.pwrite(file.fileno(), row.tobytes(), start + place * row.nbytes)


def _row_type(width: int) -> np.dtype[np.void]:
    numbers = [("sum", "<u8"), ("id", "<i8"), ("stamp", "<f8"), ("scales", "<f4"), ("terms", "<f4")]
    return np.dtype([*numbers, ("steps", "i1", (width,))], align=True)


def _sums(rows: NDArray[np.void]) -> NDArray[np.uint64]:
    """Of each row's words after the first. Odd weights make any change of one word show."""
    words = rows.view("<u8").reshape(len(rows), -1)[:, 1:]
    return np.asarray(words @ np.arange(1, 2 * words.shape[1], 2, dtype=np.uint64))


def _mapped(file: IO[bytes]) -> tuple[str, NDArray[Any], NDArray[np.void]]:
    """The reduction's id, the witness, and the rows, which are read only as they are used."""
    try:
        reduction_id, witness, (count, width) = (np.load(file) for _ in range(3))
        rows = np.memmap(file, _row_type(int(width)), "r", file.tell(), (int(count),))
    except Exception as error:  # A damaged header fails NumPy's parser in any number of ways.
        raise UnusableCopyError(f"it is cut off or damaged ({type(error).__name__})") from error
    return str(reduction_id), witness, np.asarray(rows)


def _witness(projection: Projection) -> Floats:
    """The index vector of a fixed descriptor, which shows whether projecting has changed."""
    descriptor = np.sin(np.arange(1, projection.dimension + 1) ** 2)[None] / 8
    return projection.index_vectors(descriptor.astype(np.float16))
