"""A vector index that holds one gallery at one revision, and reads later ones from the database."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Bools, Floats
from reidserve.storage.galleries import changes, descriptors, tags
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.index.quantization import Rows, project
from reidserve.storage.index.selection import Entry, Hits, Projection, Selection
from reidserve.storage.index.vector_index import VectorIndex
from reidserve.storage.tables import image_changes, images

_BATCH = 1024
_CACHED_FILTERS = 32

_ENTRY = [images.c[field] for field in Entry._fields]
_ADDED = (
    sa.select(*_ENTRY)
    .where(images.c.gallery_id == sa.bindparam("gallery"), images.c.id > sa.bindparam("after"))
    .order_by(images.c.id)
    .limit(_BATCH)
)
_CHANGED_IDS = sa.select(image_changes.c.image_id).where(
    image_changes.c.gallery_id == sa.bindparam("gallery"),
    image_changes.c.revision > sa.bindparam("since"),
)
_CHANGED = _CHANGED_IDS.add_columns(*_ENTRY).outerjoin_from(
    image_changes, images, images.c.id == image_changes.c.image_id
)


class SyncedIndex(VectorIndex):
    """Threads may search at once, each in a transaction that sees the index's revision."""

    def __init__(self, gallery_id: int, projection: Projection) -> None:
        super().__init__(projection.index_dimension, projection.term_count)
        self.revision = 0
        self._gallery_id = gallery_id
        self._metadata_masks: dict[tuple[bytes, ...], tuple[int, Bools]] = {}
        """For each recent metadata filter, a revision and the rows that passed it then."""

    def catch_up(
        self,
        connection: sa.Connection,
        gallery: Gallery,
        projection: Projection,
        cached: Rows | None = None,
    ) -> int:
        """Read what has changed. The transaction must not see an earlier revision.

        New images take their vectors from `cached`, ordered by id, if it has them. Returns how
        many did.
        """
        if gallery.revision == self.revision:
            return 0
        if len(self.rows):
            self._apply_changes(connection)
        if cached is None or not len(cached):
            cached = np.zeros(1, self.rows.dtype)  # One row that matches no image.
        cached_ids, reused = cached["id"].copy(), 0
        while batch := self._next_batch(connection):
            ids = np.array([image.id for image in batch])
            created = np.array([image.created_at.timestamp() for image in batch])
            rows = cached[np.searchsorted(cached_ids, ids).clip(max=len(cached) - 1)]
            missing = (rows["id"] != ids) | (rows["created"] != created)
            if missing.any():
                stored = descriptors.read(
                    connection, projection.reduction_id, ids[missing].tolist()
                )
                rows[missing] = project(projection, stored)
            rows["id"], rows["created"] = ids, created
            self.add(list(map(Entry._make, batch)), rows)
            reused += int(np.count_nonzero(~missing))
        self.revision = gallery.revision
        return reused

    def rebuilt(
        self, connection: sa.Connection, gallery: Gallery, projection: Projection
    ) -> "SyncedIndex":
        """A new index of the gallery, which reads all labels again but reuses these vectors."""
        fresh = SyncedIndex(gallery.id, projection)
        fresh.catch_up(connection, gallery, projection, self.rows)
        return fresh

    def find(self, connection: sa.Connection, query: Floats, selection: Selection) -> Hits:
        """`search`, with the selection's metadata filter resolved by the database."""
        wanted = selection.filters.metadata
        among = self._with_metadata(connection, wanted) if wanted else None
        return self.search(query, selection, among)

    def _next_batch(self, connection: sa.Connection) -> Sequence[Any]:
        """The first few images that are newer than all in the index."""
        newer = {"gallery": self._gallery_id, "after": self._last_id(len(self.rows))}
        return connection.execute(_ADDED, newer).all()

    def _last_id(self, rows: int) -> int:
        """The highest image id in the first so many rows."""
        return int(self.labels.ids[rows - 1]) if rows else 0

    def _apply_changes(self, connection: sa.Connection) -> None:
        since = {"gallery": self._gallery_id, "since": self.revision}
        deleted = []
        for row in connection.execute(_CHANGED, since):
            if row.id is None:
                deleted.append(row.image_id)
            else:
                self.labels.relabel(Entry._make(row[1:]))
        if deleted:
            self.labels.remove(np.array(deleted))

    def _with_metadata(self, connection: sa.Connection, entries: Mapping[str, Any]) -> Bools:
        """Which rows' metadata has the entries. A recent filter reads only what has changed."""
        key, rows_of = tags.digests(entries), self.labels.rows_of
        revision, earlier = self._metadata_masks.get(key, (0, np.zeros(0, np.bool_)))
        if revision and revision == self.revision:
            return earlier
        mask, after = np.zeros(len(self.rows), np.bool_), 0
        if revision and changes.are_complete(connection, self._gallery_id, revision):
            mask[: len(earlier)], after = earlier, self._last_id(len(earlier))
            changed = _CHANGED_IDS.params(gallery=self._gallery_id, since=revision)
            mask[rows_of(np.fromiter(connection.scalars(changed), np.int64))] = False
            mask[rows_of(tags.image_ids(connection, key, among=changed))] = True
        mask[rows_of(tags.image_ids(connection, key, after))] = True
        # The dict is replaced and not changed, since other searches may be reading it.
        others = [each for each in self._metadata_masks.items() if each[0] != key]
        self._metadata_masks = dict([*others[-_CACHED_FILTERS:], (key, (self.revision, mask))])
        return mask
