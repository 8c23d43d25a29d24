"""An index's vectors in a file, so that a restart need not read and project every descriptor.

The file never says which images exist or how they are labelled: the database does. It only offers
the vector for an image that has the same id and the same moment of creation. So it may be old,
or from before the database was restored. It holds no names.
"""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from reidserve.arrays import Bools, Ints
from reidserve.storage.engine.data_folder import open_private
from reidserve.storage.index import copy_file
from reidserve.storage.index.copy_file import Copy, UnusableCopyError
from reidserve.storage.index.selection import Projection

logger = logging.getLogger(__name__)

SAVED_FROM = 4096
"""A smaller gallery is read from the database in no time."""

SUFFIX = ".vectors"


class SavedCopy:
    """One index's file, and when to write it."""

    def __init__(self, path: Path) -> None:
        self.holds_strays = False
        """Whether the file had rows of unknown images when it was read, as after a crash."""
        self._path = path
        self._draft = path.with_suffix(".draft")
        self._ids: Ints = np.zeros(0, np.int64)

    def read(self, projection: Projection) -> Copy | None:
        self._draft.unlink(missing_ok=True)
        try:
            copy = copy_file.read(self._path, projection)
        except FileNotFoundError:
            return None
        except (OSError, UnusableCopyError) as error:
            logger.warning("%s is not used, so the index is built afresh: %s", self._path, error)
            self._path.unlink(missing_ok=True)
            return None
        if copy:
            self._ids = copy.ids
        return copy

    def update(self, projection: Projection, held: Copy, alive: Bools) -> None:
        """Save the rows that are alive once a tenth are new, or else blank the deleted ones."""
        images = int(np.count_nonzero(alive))
        covered = np.searchsorted(held.ids, self._ids[-1], "right") if len(self._ids) else 0
        saved = int(np.count_nonzero(alive[:covered]))
        if images >= SAVED_FROM and (10 * saved <= 9 * images or self.holds_strays):
            self._write(projection, held, alive)
            self._ids = held.ids[alive]
        elif self.holds_strays:
            self._path.unlink(missing_ok=True)
            self._ids = np.zeros(0, np.int64)
        elif saved < len(self._ids):
            kept = np.isin(self._ids, held.ids[alive], assume_unique=True)
            blank(self._path, self._ids[~kept].tolist())
            self._ids = self._ids[kept]
        self.holds_strays = False

    def _write(self, projection: Projection, held: Copy, alive: Bools) -> None:
        """Replace the file, wholly or not at all. Without room for it, leave none."""
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(self._draft, "wb", opener=open_private) as file:
                copy_file.write(file, held, alive, projection)
            self._draft.replace(self._path)
        except OSError as error:
            logger.warning("The index cannot be saved, so the next start will be slower: %s", error)
            self._draft.unlink(missing_ok=True)
            self._path.unlink(missing_ok=True)


def blank(path: Path, image_ids: Iterable[int]) -> None:
    """Take some images' vectors out of a file. Where that fails, the whole file goes."""
    try:
        copy_file.blank(path, image_ids)
    except (OSError, UnusableCopyError):
        path.unlink(missing_ok=True)
