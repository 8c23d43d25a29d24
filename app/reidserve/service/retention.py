"""Erasing a gallery's images once they have been stored for its retention period.

The server's own time of storing counts. `captured_at` is the sender's word, and a camera's wrong
clock would lose an image at once or keep it for ever.
"""

from datetime import timedelta

import sqlalchemy as sa

from reidserve.service import audit, erasure, lookup
from reidserve.service.context import Context
from reidserve.storage import galleries, images
from reidserve.storage.galleries import Gallery
from reidserve.storage.images import Image
from reidserve.storage.tables import now

_BATCH = 200


def set_period(context: Context, gallery_name: str, days: int | None) -> Gallery:
    with context.database.writing() as connection:
        [gallery] = lookup.galleries_locked(connection, [gallery_name], against="changes")
        if days != gallery.retention_days:
            galleries.set_retention(connection, gallery, days)
            audit.record(connection, "set_retention", gallery.name, days=days)
        return lookup.gallery(connection, gallery_name)


def expire_batch(context: Context) -> bool:
    """Erase a batch from each gallery that has one due. False if none has."""
    with context.database.reading() as connection:
        due = [each.id for each in galleries.every(connection) if _expired(connection, each, 1)]
    for gallery_id in due:
        with context.database.writing() as connection:
            # Read again under the lock: another replica or a new period may have come between.
            gallery = galleries.revise(connection, gallery_id)
            if not (gallery and (expired := _expired(connection, gallery, _BATCH))):
                continue
            erasure.delete_images(connection, gallery, expired, "expire_images")
        context.indexes.blank(gallery_id, [image.id for image in expired])
    return bool(due)


def _expired(connection: sa.Connection, gallery: Gallery, most: int) -> list[Image]:
    if gallery.retention_days is None:
        return []
    moment = now() - timedelta(days=gallery.retention_days)
    return images.stored_before(connection, gallery.id, moment, most)
