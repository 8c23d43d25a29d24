"""Erasing images and audit entries once they have been stored for their retention period.

The server's own time of storing counts. `captured_at` is the sender's word, and a camera's wrong
clock would lose an image at once or keep it for ever.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.privacy import audit, erasure, expiry
from reidserve.storage.audit import audit as audit_log
from reidserve.storage.galleries import galleries, images
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.galleries.images import Image

_BATCH = 200
_ENTRY_BATCH = 1000


def set_period(context: Context, gallery_name: str, days: int | None) -> Gallery:
    with context.database.writing() as connection:
        [gallery] = lookup.galleries_locked(connection, [gallery_name], against="changes")
        if days != gallery.retention_days:
            galleries.set_retention(connection, gallery, days)
            audit.record(connection, "set_retention", gallery.name, days=days)
        return lookup.gallery(connection, gallery_name)


def expire_batch(context: Context) -> bool:
    """Erase a batch from each gallery that has one due. False if none has."""
    if (moment := expiry.trusted_now(context)) is None:
        return False
    with context.database.reading() as connection:
        every = galleries.every(connection)
        due = [each.id for each in every if _expired(connection, each, moment, 1)]
    for gallery_id in due:
        with context.database.writing() as connection:
            # Read again under the lock: another replica or a new period may have come between.
            gallery = galleries.revise(connection, gallery_id)
            if not (gallery and (expired := _expired(connection, gallery, moment, _BATCH))):
                continue
            erasure.delete_images(connection, gallery, expired, "expire_images")
        context.indexes.erase(gallery_id, [image.id for image in expired])
    return bool(due)


def expire_audit_batch(context: Context) -> bool:
    """Delete some of the audit entries that are past their retention. False if none is."""
    if (moment := expiry.trusted_now(context)) is None:
        return False
    oldest_kept = moment - timedelta(days=context.settings.audit_days)
    with context.database.reading() as connection:
        ids = audit_log.older_than(connection, oldest_kept, _ENTRY_BATCH)
    if ids:
        with context.database.writing() as connection:
            audit_log.delete(connection, ids)
    return bool(ids)


def _expired(connection: sa.Connection, gallery: Gallery, now: datetime, most: int) -> list[Image]:
    if gallery.retention_days is None:
        return []
    moment = now - timedelta(days=gallery.retention_days)
    return images.stored_before(connection, gallery.id, moment, most)
