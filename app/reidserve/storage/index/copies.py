"""An index's vectors in a file, so that a restart need not read and project every descriptor.

The file never says which images exist or how they are labelled: the database does. It only offers
the vector for an image that has the same id and the same moment of creation. So it may be old,
or from before the database was restored. It holds no names.
"""

import logging
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reidserve.arrays import Bools, Doubles, Floats, Ints
from reidserve.storage.index.codes import Codes
from reidserve.storage.index.selection import Projection

logger = logging.getLogger(__name__)

SAVED_FROM = 4096
"""A smaller gallery is read from the database in no time."""

PURGE_SECONDS = 300
"""A file that holds deleted images is rewritten once it is this old."""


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


class SavedCopy:
    """One index's file, and when to write it."""

    def __init__(self, path: Path) -> None:
        self.holds_deleted = False
        self._path = path
        self._images = self._last_id = 0
        self._written_at = -np.inf

    def read(self, projection: Projection) -> Copy | None:
        if copy := _read(self._path, projection):
            self._images, self._last_id = len(copy.ids), int(copy.ids[-1])
        return copy

    def overdue(self) -> bool:
        return self.holds_deleted and time.monotonic() - self._written_at >= PURGE_SECONDS

    def update(self, projection: Projection, held: Copy, alive: Bools) -> None:
        """Save the rows that are alive, once a tenth are new or to be rid of deleted ones."""
        images = int(np.count_nonzero(alive))
        saved = int(np.count_nonzero(alive[: np.searchsorted(held.ids, self._last_id, "right")]))
        self.holds_deleted |= saved < self._images
        if images >= SAVED_FROM and (10 * saved <= 9 * images or self.overdue()):
            kept = Copy(held.ids[alive], held.stamps[alive], held.codes.select(alive))
            _write(self._path, kept, projection)
            self._images, self._last_id = images, int(kept.ids[-1])
        elif self.overdue():
            self._path.unlink(missing_ok=True)
            self._images = self._last_id = 0
        else:
            return
        self._written_at, self.holds_deleted = time.monotonic(), False


def _write(path: Path, copy: Copy, projection: Projection) -> None:
    """Replace the file, wholly or not at all. Without room for it, leave none."""
    draft = path.with_suffix(".draft")
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with draft.open("wb") as file:
            np.savez(
                file,
                *copy.codes,
                ids=copy.ids,
                stamps=copy.stamps,
                reduction_id=projection.reduction_id,
                witness=_witness(projection),
            )
        draft.replace(path)
    except OSError as error:
        logger.warning("The index cannot be saved, so the next start will be slower: %s", error)
        draft.unlink(missing_ok=True)
        path.unlink(missing_ok=True)


def _read(path: Path, projection: Projection) -> Copy | None:
    """The file's copy, if it is whole and was made by this model."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            same_reduction = saved["reduction_id"] == projection.reduction_id
            if same_reduction and np.allclose(saved["witness"], _witness(projection), atol=1e-4):
                codes = Codes(*(saved[f"arr_{part}"] for part in range(len(Codes._fields))))
                return Copy(saved["ids"], saved["stamps"], codes)
        logger.warning("%s is of another model, so the index is built afresh", path)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        logger.warning("%s is damaged, so the index is built afresh: %s", path, error)
    path.unlink(missing_ok=True)
    return None


def _witness(projection: Projection) -> Floats:
    """The index vector of a fixed descriptor, which shows whether projecting has changed."""
    descriptor = np.sin(np.arange(1, projection.dimension + 1) ** 2)[None] / 8
    return projection.index_vectors(descriptor.astype(np.float16))
