"""The last time at which the clock was trusted. Writers hold the lock named "clock"."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from reidserve.storage.tables import audit_entries, expiry_clock, galleries, images


@dataclass(frozen=True)
class Clock:
    trusted_at: datetime
    last_image_id: int
    last_entry_id: int
    doubted_at: datetime | None = None
    """What the clock read last, if expiry is paused."""
    paused_seconds: float = 0


def read(connection: sa.Connection) -> Clock | None:
    row = connection.execute(expiry_clock.select()).first()
    return Clock(*row) if row else None


def write(connection: sa.Connection, clock: Clock) -> None:
    connection.execute(expiry_clock.delete())
    connection.execute(expiry_clock.insert().values(vars(clock)))


def trusted(connection: sa.Connection, moment: datetime) -> Clock:
    """The state that trusts this moment, with the highest ids stored so far."""
    highest = (sa.select(sa.func.max(table.c.id)) for table in (images, audit_entries))
    last_image_id, last_entry_id = (connection.scalar(query) or 0 for query in highest)
    return Clock(moment, last_image_id, last_entry_id)


def last_activity(connection: sa.Connection) -> datetime | None:
    """When a gallery, an image or an audit entry was last stored."""
    newest = (
        sa.select(table.c.created_at).order_by(table.c.id.desc()).limit(1)
        for table in (galleries, images, audit_entries)
    )
    return max(filter(None, map(connection.scalar, newest)), default=None)


def redate(
    connection: sa.Connection, clock: Clock, earliest: datetime, latest: datetime, to: datetime
) -> None:
    """Correct the time of what was stored since the clock was trusted, if it is out of bounds."""
    for table, last_id in ((images, clock.last_image_id), (audit_entries, clock.last_entry_id)):
        wrong = ~table.c.created_at.between(earliest, latest)
        connection.execute(table.update().where(table.c.id > last_id, wrong).values(created_at=to))
