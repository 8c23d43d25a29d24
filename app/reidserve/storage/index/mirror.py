"""A vector index that holds one gallery as it was at some revision."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Bools, Doubles, Floats, Ints
from reidserve.storage.galleries import changes, descriptors, tags
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.index.codes import Codes
from reidserve.storage.index.column import Column
from reidserve.storage.index.copy_file import Copy
from reidserve.storage.index.selection import Entry, Hits, Projection, Selection
from reidserve.storage.index.vector_index import VectorIndex
from reidserve.storage.tables import image_changes, images

_BATCH = 1024
_REMEMBERED_FILTERS = 32

_ENTRY = [images.c[field] for field in Entry._fields]
_ADDED = (
    sa.select(images.c.created_at, *_ENTRY)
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


class _Holders(NamedTuple):
    """The rows whose metadata held some entries at a revision."""

    revision: int
    rows: Bools


class Mirror:
    """Threads may search at once, each in a transaction that sees the mirror's revision."""

    def __init__(self, gallery_id: int, dimension: int) -> None:
        self.index = VectorIndex(dimension)
        self.revision = 0
        self.reused = 0
        """How many of its vectors came from a copy."""
        self._gallery_id = gallery_id
        self._stamps = Column(np.zeros(0))
        self._holders: dict[tuple[bytes, ...], _Holders] = {}

    def catch_up(
        self,
        connection: sa.Connection,
        gallery: Gallery,
        projection: Projection,
        copy: Copy | None = None,
    ) -> None:
        """Read what has changed. The transaction must not see an earlier revision."""
        if gallery.revision == self.revision:
            return
        if len(self.index.labels.ids):
            self._apply_changes(connection)
        while True:
            after = {"gallery": gallery.id, "after": self._last_id(len(self.index.labels.ids))}
            if not (rows := connection.execute(_ADDED, after).all()):
                break
            entries = [Entry._make(row[1:]) for row in rows]
            stamps = np.array([row[0].timestamp() for row in rows])
            self.index.add(entries, self._codes(connection, projection, copy, entries, stamps))
            self._stamps.extend(stamps)
        self.revision = gallery.revision

    def search(self, connection: sa.Connection, query: Floats, selection: Selection) -> Hits:
        wanted = selection.filters.metadata
        among = self._holding(connection, wanted) if wanted else None
        return self.index.search(query, selection, among)

    def everything(self) -> Copy:
        """Its vectors, also those of deleted images. Catching up leaves them as they are."""
        return Copy(self.index.labels.ids, self._stamps.values, self.index.codes)

    def _last_id(self, rows: int) -> int:
        return int(self.index.labels.ids[rows - 1]) if rows else 0

    def _apply_changes(self, connection: sa.Connection) -> None:
        since = {"gallery": self._gallery_id, "since": self.revision}
        deleted = []
        for row in connection.execute(_CHANGED, since):
            if row.id is None:
                deleted.append(row.image_id)
            else:
                self.index.labels.relabel(Entry._make(row[1:]))
        if deleted:
            self.index.labels.remove(np.array(deleted))

    def _codes(
        self,
        connection: sa.Connection,
        projection: Projection,
        copy: Copy | None,
        entries: Sequence[Entry],
        stamps: Doubles,
    ) -> Codes:
        def projected(ids: Ints) -> Codes:
            stored = descriptors.read(connection, projection.reduction_id, ids.tolist())
            return Codes.of(projection.index_vectors(stored))

        ids = np.array([entry.id for entry in entries])
        if copy is None:
            return projected(ids)
        known, codes = copy.offer(ids, stamps)
        if not known.all():
            codes.assign(~known, projected(ids[~known]))
        self.reused += int(known.sum())
        return codes

    def _holding(self, connection: sa.Connection, entries: Mapping[str, Any]) -> Bools:
        """The rows whose metadata has the entries. A recent filter reads only what has changed."""
        key, labels = tags.digests(entries), self.index.labels
        earlier = self._holders.get(key)
        if earlier and earlier.revision == self.revision:
            return earlier.rows
        rows = np.zeros(len(labels.ids), np.bool_)
        if earlier and not changes.are_complete(connection, self._gallery_id, earlier.revision):
            earlier = None
        if earlier:
            rows[: len(earlier.rows)] = earlier.rows
            changed = _CHANGED_IDS.params(gallery=self._gallery_id, since=earlier.revision)
            rows[labels.rows_of(np.fromiter(connection.scalars(changed), np.int64))] = False
            rows[labels.rows_of(tags.holders(connection, key, among=changed))] = True
        after = self._last_id(len(earlier.rows) if earlier else 0)
        rows[labels.rows_of(tags.holders(connection, key, after))] = True
        # Replaced and not changed, since other searches may be reading it.
        others = [each for each in self._holders.items() if each[0] != key]
        self._holders = dict([*others[-_REMEMBERED_FILTERS:], (key, _Holders(self.revision, rows))])
        return rows
