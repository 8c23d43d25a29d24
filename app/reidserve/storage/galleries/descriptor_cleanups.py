"""Deleting the descriptors that none of a gallery's models can use, a batch at a time.

A transaction that may leave such descriptors also requests the cleanup, so a crash cannot lose the
request. Callers hold the gallery's lock while they write.
"""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from reidserve.storage.engine import wipes
from reidserve.storage.jobs.jobs import UNFINISHED
from reidserve.storage.tables import descriptor_cleanups as cleanups
from reidserve.storage.tables import descriptors, images, job_galleries, jobs

_BATCH = 200


def request(connection: sa.Connection, gallery_ids: Iterable[int]) -> None:
    for gallery_id in gallery_ids:
        finish(connection, gallery_id)
        connection.execute(cleanups.insert().values(gallery_id=gallery_id, after_id=0))


def due(connection: sa.Connection) -> list[int]:
    """The galleries to clean up now. One that a job is about to switch waits until it has ended."""
    switching = (
        sa.select(job_galleries.c.gallery_id)
        .join(jobs)
        .where(UNFINISHED, jobs.c.model_id.is_not(None))
    )
    query = sa.select(cleanups.c.gallery_id).where(cleanups.c.gallery_id.not_in(switching))
    return list(connection.scalars(query))


def clean_batch(connection: sa.Connection, gallery_id: int, kept: Collection[str]) -> bool:
    """Delete the next batch's descriptors, except the `kept` reductions'. True if more remain."""
    after = connection.scalar(sa.select(cleanups.c.after_id).filter_by(gallery_id=gallery_id))
    batch = sa.select(images.c.id).where(images.c.gallery_id == gallery_id, images.c.id > after)
    ids = connection.scalars(batch.order_by(images.c.id).limit(_BATCH)).all()
    unusable = descriptors.c.image_id.in_(ids), descriptors.c.reduction_id.not_in(kept)
    if connection.execute(descriptors.delete().where(*unusable)).rowcount:
        wipes.request(connection)
    if len(ids) < _BATCH:
        finish(connection, gallery_id)
        return False
    connection.execute(cleanups.update().filter_by(gallery_id=gallery_id).values(after_id=ids[-1]))
    return True


def finish(connection: sa.Connection, gallery_id: int) -> None:
    connection.execute(cleanups.delete().filter_by(gallery_id=gallery_id))
