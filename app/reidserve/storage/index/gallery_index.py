"""Keeping a gallery's index up to date with the database, while threads search it.

Writers never touch an index, and may be in another process. Each search first reads what has
changed since the index's revision, which is usually nothing. All slow work is in `maintain`, which
runs beside the searches and never decides whether an image is found.
"""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from fasteners import ReaderWriterLock  # type: ignore[import-untyped]

from reidserve.arrays import Floats, Halves, Ints
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import changes, descriptors, galleries
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.index.index_file import IndexFile
from reidserve.storage.index.parallel import read_vectors
from reidserve.storage.index.pq_index import TRAINING_QUERIES, PqIndex, subquantizers_for
from reidserve.storage.index.quantization import Rows
from reidserve.storage.index.selection import Hits, Projection, Selection
from reidserve.storage.index.synced_index import SyncedIndex
from reidserve.storage.index.vector_cache import VectorCache
from reidserve.storage.models import switches

PQ_BACKLOG = 4096
"""New rows are added to the PQ index once there are this many."""

_cache_owners = itertools.count(1)


class StaleIndexError(Exception):
    """The gallery has been deleted, or has moved to another model."""


class GalleryIndex:
    """The index of one gallery under one model. Thread-safe."""

    def __init__(
        self,
        database: Database,
        gallery_id: int,
        model_id: str,
        projection: Projection,
        file: Path,
        cache: VectorCache,
    ) -> None:
        self.model_id = model_id
        self.maintained_revision: int | None = None
        """The gallery's revision when `maintain` last ran."""
        self.cache_owner = next(_cache_owners)
        self._cache = cache
        self._database = database
        self._gallery_id = gallery_id
        self._file = IndexFile(file)
        self._index = SyncedIndex(gallery_id, projection)
        self._lock = ReaderWriterLock()
        self._maintenance = threading.Lock()

    @contextmanager
    def search(
        self, projection: Projection, query: Floats, selection: Selection
    ) -> Iterator[tuple[sa.Connection, Hits]]:
        """Yield the hits, and a transaction that sees the gallery exactly as the index did."""
        # Each snapshot is taken under the lock, so the index can never be ahead of it.
        with self._database.reading() as connection:
            with self._lock.read_lock():
                revision = galleries.revision_on(connection, self._gallery_id, self.model_id)
                current = revision == self._index.revision
                hits = self._index.find(connection, query, selection) if current else None
            if hits:
                yield connection, hits
                return
        with self._database.reading() as connection:
            with self._lock.write_lock():
                self._catch_up(connection, self._gallery(connection), projection)
                hits = self._index.find(connection, query, selection)
            yield connection, hits

    def vectors(self, connection: sa.Connection, projection: Projection, image_ids: Ints) -> Halves:
        """The stored vectors of images that `search` has just found, (images, dimension)."""
        fetch = partial(read_vectors, self._database, connection, projection.reduction_id)
        return self._cache.read(self.cache_owner, image_ids, projection.dimension, fetch)

    def maintain(self, projection: Projection) -> None:
        """Catch up, drop deleted rows, and bring the PQ index and the file up to date.

        The gallery may be on the index's model, or about to switch to it.
        """
        with self._maintenance:
            with self._database.reading() as connection:
                with self._lock.write_lock():
                    gallery = self._gallery(connection, or_switching=True)
                    self._catch_up(connection, gallery, projection)
                    index = self._index
                    rows, ids, alive = index.snapshot()
                if len(rows) > 2 * gallery.image_count:
                    index = index.rebuilt(connection, gallery, projection)
                    rows, ids, alive = index.snapshot()
                live_ids = ids[alive]
                self._cache.keep_images(self.cache_owner, live_ids)
                pq = _updated_pq(connection, projection, index.pq, rows, live_ids)
            with self._lock.write_lock():
                self._index, index.pq = index, pq
            self._file.update(projection, rows, live_ids, alive)
            self.maintained_revision = gallery.revision

    def _gallery(self, connection: sa.Connection, or_switching: bool = False) -> Gallery:
        """The gallery, if it is on the index's model or, optionally, is switching to it."""
        gallery = galleries.by_id(connection, self._gallery_id)
        if gallery and (
            gallery.model_id == self.model_id
            or (or_switching and (gallery.id, self.model_id) in switches.indexable(connection))
        ):
            return gallery
        raise StaleIndexError

    def _catch_up(
        self, connection: sa.Connection, gallery: Gallery, projection: Projection
    ) -> None:
        index = self._index
        if len(index.rows) and not changes.are_complete(connection, gallery.id, index.revision):
            self._index = index.rebuilt(connection, gallery, projection)
            return
        saved = None if index.revision else self._file.load(projection)
        reused = index.catch_up(connection, gallery, projection, saved)
        if saved is not None and reused < len(self._file.ids):
            self._file.delete()  # It holds vectors of images that are gone, as after a crash.


def _updated_pq(
    connection: sa.Connection,
    projection: Projection,
    pq: PqIndex | None,
    rows: Rows,
    live_ids: Ints,
) -> PqIndex | None:
    """The PQ index for these rows: the present one, an extended copy, a new one, or none."""
    if not subquantizers_for(len(rows)):
        return None
    if pq and pq.can_grow_to(len(rows)):
        return pq.extended(rows) if len(rows) - pq.size >= PQ_BACKLOG else pq
    sample = np.random.default_rng(0).choice(live_ids, TRAINING_QUERIES)
    probes = descriptors.read(connection, projection.reduction_id, sample.tolist())
    return PqIndex.fit(rows, projection, probes)
