"""An index's rows in a NumPy file, so that a restart need not read and project every descriptor.

faiss's own files will not do, because erasure must overwrite one image's row in place.

The database alone says which images exist and how they are labelled. The file only supplies the
vector of an image with the same id and time of creation, so it may be old, or from before a
restore. Rows are ordered by id. The first identifies the model, and an erased one keeps only its
id. A file that cannot be read, as in an earlier release's format, is deleted whole.
"""

import logging
import os
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Bools, Ints
from reidserve.storage.engine.data_folder import open_private
from reidserve.storage.index.quantization import Rows, dequantize, project, row_type
from reidserve.storage.index.selection import Projection

logger = logging.getLogger(__name__)

MIN_IMAGES = 4096
"""A smaller gallery is not saved, since it loads quickly from the database."""

SUFFIX = ".vectors"


class IndexFile:
    """The file of one gallery under one model."""

    def __init__(self, path: Path) -> None:
        self.ids: Ints = np.zeros(0, np.int64)
        """The images whose vectors the file holds, in rising order."""
        self._path = path
        self._draft = path.with_suffix(".draft")

    def load(self, projection: Projection) -> Rows | None:
        """The file's rows, mapped into memory, or None if there is no usable file."""
        self._draft.unlink(missing_ok=True)
        try:
            with self._path.open("rb") as file:
                rows = np.asarray(_map_rows(file))
            _check(rows, projection)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            logger.warning("%s is not used, so the index is built afresh: %s", self._path, error)
            self.delete()
            return None
        self.ids = rows["id"][rows["created"] != 0]
        return rows

    def update(self, projection: Projection, rows: Rows, live_ids: Ints, alive: Bools) -> None:
        """Rewrite the file once a tenth of the live rows are new, or else erase the dead ones."""
        saved = np.searchsorted(live_ids, self.ids[-1], "right") if len(self.ids) else 0
        if len(live_ids) >= MIN_IMAGES and saved <= 0.9 * len(live_ids):
            self._write(projection, rows[np.append(0, np.flatnonzero(alive))])
            self.ids = live_ids
        elif saved < len(self.ids):
            kept = np.isin(self.ids, live_ids, assume_unique=True)
            erase(self._path, self.ids[~kept].tolist())
            self.ids = self.ids[kept]

    def delete(self) -> None:
        self._draft.unlink(missing_ok=True)
        self._path.unlink(missing_ok=True)
        self.ids = np.zeros(0, np.int64)

    def _write(self, projection: Projection, rows: Rows) -> None:
        """Replace the file atomically, or leave none. The first row is overwritten."""
        rows[:1] = _fingerprint(projection)
        rows["checksum"] = _checksums(rows)
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(self._draft, "wb", opener=open_private) as file:
                np.save(file, rows)
            self._draft.replace(self._path)
        except OSError as error:
            logger.warning("The index cannot be saved, so the next start will be slower: %s", error)
            self.delete()


def erase(path: Path, image_ids: Iterable[int]) -> None:
    """Overwrite some images' vectors with zeros. If that fails, delete the whole file."""
    try:
        with path.open("r+b") as file:
            rows = _map_rows(file)
            ids, blank = rows["id"], np.zeros(1, rows.dtype)
            for image_id in image_ids:
                place = bisect_left(ids, image_id)  # `np.searchsorted` would copy the column.
                if place < len(ids) and ids[place] == image_id:
                    blank["id"] = image_id
                    blank["checksum"] = _checksums(blank)
                    os.pwrite(file.fileno(), blank.tobytes(), rows.offset + place * blank.nbytes)
    except (OSError, ValueError):
        path.unlink(missing_ok=True)


def _map_rows(file: IO[bytes]) -> np.memmap[Any, np.dtype[np.void]]:
    """`np.load` maps only by path, which may lead to a newer file than the one that is open."""
    try:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        record = row_type(dtype["codes"].shape[0] + 1, dtype["terms"].shape[0])
        return np.memmap(file, record, "r", file.tell(), shape)
    except Exception as error:  # A damaged header fails NumPy's parser in any number of ways.
        raise ValueError("it is cut off, damaged or in another format") from error


def _check(rows: Rows, projection: Projection) -> None:
    if (rows["checksum"] != _checksums(rows)).any():
        raise ValueError("a row does not match its checksum")
    saved, expected = rows[:1], _fingerprint(projection)
    if not (
        saved.dtype == expected.dtype
        and np.allclose(dequantize(saved), dequantize(expected), 1e-3, 1.5 * saved["scale"][0])
        and np.allclose(saved["terms"], expected["terms"], 1e-3, 1e-4)
    ):
        raise ValueError("it is of another model")


def _checksums(rows: Rows) -> NDArray[np.uint64]:
    """A weighted sum of each row's other words. Odd weights make any change of one word show."""
    words = rows.view("<u8").reshape(len(rows), -1)[:, :-1]
    return np.asarray(words @ np.arange(1, 2 * words.shape[1], 2, dtype=np.uint64))


def _fingerprint(projection: Projection) -> Rows:
    """One row that changes with the reduction and with the projection."""
    random = np.random.default_rng(list(projection.reduction_id.encode()))
    descriptor = random.uniform(-1 / 8, 1 / 8, (1, projection.dimension))
    return project(projection, descriptor.astype(np.float16))
