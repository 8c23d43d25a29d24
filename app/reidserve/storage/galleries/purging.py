"""Removing a deleted gallery's rows, in transactions so small that other writers hardly wait."""

from itertools import accumulate

import sqlalchemy as sa

from reidserve.storage.engine import wipes
from reidserve.storage.galleries import galleries as stored_galleries
from reidserve.storage.tables import galleries, identities, image_files, images, tracks

_BATCH_ROWS = 100
_BATCH_BYTES = 2**20


def waiting(connection: sa.Connection) -> list[int]:
    """The ids of the galleries that are deleted, and not yet purged."""
    return list(connection.scalars(sa.select(galleries.c.id).filter_by(name=None)))


def purge_batch(connection: sa.Connection, gallery_id: int) -> bool:
    """Delete a batch of images, tracks or people, or else the gallery. True if more remains."""
    stored_galleries.lock(connection, [gallery_id], against="everything")
    wipes.request(connection)
    sizes = (
        sa.select(images.c.id, sa.func.length(image_files.c.content).label("size"))
        .outerjoin_from(images, image_files)
        .where(images.c.gallery_id == gallery_id)
    )
    if rows := connection.execute(sizes.order_by(images.c.id).limit(_BATCH_ROWS)).all():
        fitting = sum(total <= _BATCH_BYTES for total in accumulate(row.size or 0 for row in rows))
        ids = [row.id for row in rows[: max(1, fitting)]]
        connection.execute(images.delete().where(images.c.id.in_(ids)))
        return True
    for table in (tracks, identities):
        batch = sa.select(table.c.id).filter_by(gallery_id=gallery_id).limit(_BATCH_ROWS)
        delete = table.delete().where(table.c.id.in_(batch.correlate(None)))
        if connection.execute(delete).rowcount == _BATCH_ROWS:
            return True
    connection.execute(galleries.delete().filter_by(id=gallery_id))
    return False
