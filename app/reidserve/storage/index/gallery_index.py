"""Keeping a gallery's index level with the database, and quick.

Writers never touch an index, and may be in another process. Each search first reads what has
changed since the index's revision, which is usually nothing. All slow work is in `maintain`, which
runs beside the searches and never decides whether an image is found.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Bools, Floats
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import changes, descriptors, galleries
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.index.copies import SavedCopy
from reidserve.storage.index.copy_file import Copy
from reidserve.storage.index.locks import ReadWriteLock
from reidserve.storage.index.mirror import Mirror
from reidserve.storage.index.selection import Hits, Projection, Selection
from reidserve.storage.index.sketch import Sketch, parts_for
from reidserve.storage.models import switches

UNSKETCHED = 4096
"""The sketch takes new rows in once there are this many."""


class StaleIndexError(Exception):
    """The gallery has been deleted, or has moved to another model."""


class GalleryIndex:
    """The index of one gallery under one model. Thread-safe."""

    def __init__(
        self, database: Database, gallery_id: int, model_id: str, dimension: int, file: Path
    ) -> None:
        self.model_id = model_id
        self._database = database
        self._gallery_id = gallery_id
        self._saved = SavedCopy(file)
        self._mirror = Mirror(gallery_id, dimension)
        self._lock = ReadWriteLock()
        self._tending = threading.Lock()
        self._tended_revision: int | None = None

    @contextmanager
    def search(
        self, projection: Projection, query: Floats, selection: Selection
    ) -> Iterator[tuple[sa.Connection, Hits]]:
        """Yield the hits, and a transaction that sees the gallery exactly as the index did."""
        # Each snapshot is taken under the lock, so the index can never be ahead of it.
        with self._database.reading() as connection:
            with self._lock.shared():
                level = self._gallery(connection).revision == self._mirror.revision
                hits = self._mirror.search(connection, query, selection) if level else None
            if hits:
                yield connection, hits
                return
        with self._database.reading() as connection:
            with self._lock.exclusive():
                self._catch_up(connection, self._gallery(connection), projection)
                hits = self._mirror.search(connection, query, selection)
            yield connection, hits

    def wants_tending(self, revision: int) -> bool:
        return revision != self._tended_revision

    def maintain(self, projection: Projection) -> None:
        """Catch up, drop deleted rows, and bring the sketch and the saved copy up to date.

        The gallery may be on the index's model, or about to switch to it.
        """
        with self._tending:
            with self._database.reading() as connection:
                with self._lock.exclusive():
                    gallery = self._gallery(connection, or_coming=True)
                    self._catch_up(connection, gallery, projection)
                    mirror = self._mirror
                    held, alive = mirror.everything(), mirror.index.labels.alive.copy()
                if len(alive) > 2 * gallery.image_count:
                    mirror = Mirror(gallery.id, projection.index_dimension)
                    mirror.catch_up(connection, gallery, projection, held)
                    held, alive = mirror.everything(), mirror.index.labels.alive.copy()
                sketch = _sketch(connection, projection, mirror.index.sketch, held, alive)
            with self._lock.exclusive():
                self._mirror, mirror.index.sketch = mirror, sketch
            self._saved.update(projection, held, alive)
            self._tended_revision = gallery.revision

    def _gallery(self, connection: sa.Connection, or_coming: bool = False) -> Gallery:
        gallery = galleries.by_id(connection, self._gallery_id)
        if gallery and (gallery.model_id == self.model_id or (or_coming and self._due(connection))):
            return gallery
        raise StaleIndexError

    def _due(self, connection: sa.Connection) -> bool:
        coming = ((each.gallery_id, each.model_id) for each in switches.described(connection))
        return (self._gallery_id, self.model_id) in coming

    def _catch_up(
        self, connection: sa.Connection, gallery: Gallery, projection: Projection
    ) -> None:
        old = self._mirror
        if len(old.index.labels.ids) and not changes.are_complete(
            connection, gallery.id, old.revision
        ):
            fresh = Mirror(gallery.id, projection.index_dimension)
            fresh.catch_up(connection, gallery, projection, old.everything())
            self._mirror = fresh
            return
        copy = None if self._mirror.revision else self._saved.read(projection)
        self._mirror.catch_up(connection, gallery, projection, copy)
        if copy and self._mirror.reused < len(copy.ids):
            self._saved.holds_strays = True


def _sketch(
    connection: sa.Connection,
    projection: Projection,
    sketch: Sketch | None,
    held: Copy,
    alive: Bools,
) -> Sketch | None:
    """The sketch that suits these rows, which is most often the present one."""
    rows = len(alive)
    if not parts_for(rows):
        return None
    if sketch and sketch.suits(rows):
        return sketch.covering(held.codes) if rows - sketch.rows >= UNSKETCHED else sketch
    sample = np.random.default_rng(0).choice(held.ids[alive], Sketch.QUERIES)
    stored = descriptors.read(connection, projection.reduction_id, sample.tolist())
    return Sketch.fit(held.codes, projection, stored).covering(held.codes)
