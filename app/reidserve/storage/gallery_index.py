"""Keeping each gallery's index level with the database.

Writers never touch an index, and may be in another process. Each search first reads what has
changed since the index's revision, which is usually nothing.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import sqlalchemy as sa

from reidserve.arrays import Floats, Halves
from reidserve.storage import descriptors, galleries, tags
from reidserve.storage.database import Database
from reidserve.storage.galleries import Gallery
from reidserve.storage.index import Entry, Hits, Selection, VectorIndex
from reidserve.storage.tables import image_changes, images

_ENTRY = [images.c[field] for field in Entry._fields]
_BATCH = 1024


class Projection(Protocol):
    """What an index needs of a model."""

    @property
    def reduction_id(self) -> str: ...

    def index_vectors(self, vectors: Halves) -> Floats: ...


class StaleIndexError(Exception):
    """The gallery has been deleted, or has moved to another model."""


class GalleryIndex:
    """The index of one gallery under one model. Thread-safe."""

    def __init__(self, database: Database, gallery: Gallery, dimension: int) -> None:
        self.model_id = gallery.model_id
        self._database = database
        self._gallery_id = gallery.id
        self._index = VectorIndex(dimension)
        self._revision = 0
        self._last_image_id = 0
        self._lock = threading.Lock()

    @contextmanager
    def search(
        self, projection: Projection, query: Floats, selection: Selection
    ) -> Iterator[tuple[sa.Connection, Hits]]:
        """Yield the hits, and a transaction that sees the gallery exactly as the index did."""
        with self._database.reading() as connection:
            # The snapshot is taken under the lock, so the index can never be ahead of it.
            with self._lock:
                self._catch_up(connection, projection)
                wanted = selection.filters.metadata
                among = tags.holders(connection, wanted) if wanted else None
                hits = self._index.search(query, selection, among)
            yield connection, hits

    def _catch_up(self, connection: sa.Connection, projection: Projection) -> None:
        gallery = galleries.by_id(connection, self._gallery_id)
        if gallery is None or gallery.model_id != self.model_id:
            raise StaleIndexError
        if gallery.revision == self._revision:
            return
        if len(self._index):
            self._apply_changes(connection)
        while entries := self._next_entries(connection):
            ids = [entry.id for entry in entries]
            vectors = descriptors.read(connection, projection.reduction_id, ids)
            self._index.add(entries, projection.index_vectors(vectors))
            self._last_image_id = ids[-1]
        self._revision = gallery.revision

    def _apply_changes(self, connection: sa.Connection) -> None:
        query = (
            sa.select(image_changes.c.image_id, *_ENTRY)
            .outerjoin_from(image_changes, images, images.c.id == image_changes.c.image_id)
            .where(image_changes.c.gallery_id == self._gallery_id)
            .where(image_changes.c.revision > self._revision)
        )
        for row in connection.execute(query):
            if row.id is None:
                self._index.remove(row.image_id)
            else:
                self._index.relabel(Entry(*row[1:]))

    def _next_entries(self, connection: sa.Connection) -> list[Entry]:
        query = (
            sa.select(*_ENTRY)
            .where(images.c.gallery_id == self._gallery_id, images.c.id > self._last_image_id)
            .order_by(images.c.id)
            .limit(_BATCH)
        )
        return [Entry(*row) for row in connection.execute(query)]


class Indexes:
    """The indexes that a process holds, one a gallery."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: dict[int, GalleryIndex] = {}
        self._lock = threading.Lock()

    def of(self, gallery: Gallery, dimension: int) -> GalleryIndex:
        with self._lock:
            held = self._held.get(gallery.id)
            if held is None or held.model_id != gallery.model_id:
                held = self._held[gallery.id] = GalleryIndex(self._database, gallery, dimension)
            return held

    def drop(self, gallery: Gallery) -> None:
        with self._lock:
            self._held.pop(gallery.id, None)
