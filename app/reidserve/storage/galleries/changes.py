"""Which images each revision relabelled or deleted, so that an index reads only what it missed.

Old changes are dropped. An index that has missed any of those reads every image's labels again.
"""

import sqlalchemy as sa

from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.tables import image_changes, images

_ALWAYS_KEPT = 1000
_BATCH = 5000
_DROPPED = 0
"""Stored in place of an image's id, to mark that the changes up to a revision have been dropped."""

_ANY_DROPPED = sa.select(image_changes.c.revision).where(
    image_changes.c.gallery_id == sa.bindparam("gallery"),
    image_changes.c.revision > sa.bindparam("since"),
    image_changes.c.image_id == _DROPPED,
)


def log(connection: sa.Connection, gallery: Gallery, which: sa.ColumnElement[bool]) -> None:
    """Record that the images matching `which` change in the gallery's present revision."""
    logged = sa.exists().where(
        image_changes.c.gallery_id == gallery.id,
        image_changes.c.revision == gallery.revision,
        image_changes.c.image_id == images.c.id,
    )
    row = images.c.gallery_id, sa.literal(gallery.revision), images.c.id
    changed = sa.select(*row).where(which, ~logged)
    connection.execute(image_changes.insert().from_select(list(image_changes.c), changed))


def are_complete(connection: sa.Connection, gallery_id: int, since: int) -> bool:
    """Whether every change after a revision can still be read."""
    return connection.execute(_ANY_DROPPED, {"gallery": gallery_id, "since": since}).first() is None


def droppable_through(connection: sa.Connection, gallery: Gallery) -> int | None:
    """The revision up to which to drop the next batch of changes, if there are too many.

    A tenth of the gallery's size is kept, since reading more is little quicker than reading all.
    """
    revision = image_changes.c.revision
    listed = sa.select(revision).where(image_changes.c.image_id != _DROPPED)
    own = listed.filter_by(gallery_id=gallery.id).limit(1)
    kept = max(_ALWAYS_KEPT, gallery.image_count // 10)
    last: int | None = connection.scalar(own.order_by(revision.desc()).offset(kept))
    return last and min(last, connection.scalar(own.order_by(revision).offset(_BATCH)) or last)


def drop(connection: sa.Connection, gallery_id: int, through: int) -> None:
    """Drop the changes up to a revision. The caller holds the gallery's lock."""
    own = image_changes.delete().filter_by(gallery_id=gallery_id)
    connection.execute(own.where(image_changes.c.revision <= through))
    connection.execute(
        image_changes.insert().values(gallery_id=gallery_id, revision=through, image_id=_DROPPED)
    )
