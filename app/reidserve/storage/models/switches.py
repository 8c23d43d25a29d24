"""Galleries' switches to another model that are under way, and servers' requests to delay them."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from reidserve.storage.galleries import descriptor_cleanups
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.tables import switch_holds, switches


@dataclass(frozen=True)
class Switch:
    gallery_id: int
    job_id: int
    model_id: str


_COMING = sa.select(switches.c.model_id).where(switches.c.gallery_id == sa.bindparam("gallery"))
_DESCRIBED = sa.select(switches.c.gallery_id, switches.c.job_id, switches.c.model_id).where(
    switches.c.described
)


def models_needed(connection: sa.Connection, gallery: Gallery) -> set[str]:
    """The models under which a new image must be described."""
    return {gallery.model_id, *connection.scalars(_COMING, {"gallery": gallery.id})}


def announce(connection: sa.Connection, gallery: Gallery, job_id: int, model_id: str) -> None:
    """Add a model to those that the gallery needs, until the job ends."""
    descriptor_cleanups.request(connection, [gallery.id])  # For when it ends without a switch.
    connection.execute(switches.delete().filter_by(gallery_id=gallery.id, job_id=job_id))
    connection.execute(
        switches.insert().values(
            gallery_id=gallery.id, job_id=job_id, model_id=model_id, described=False
        )
    )


def mark_described(connection: sa.Connection, job_id: int) -> None:
    """Say that every image has a vector under the job's model, so that it can be indexed."""
    connection.execute(switch_holds.delete().filter_by(job_id=job_id))
    connection.execute(switches.update().filter_by(job_id=job_id).values(described=True))


def described(connection: sa.Connection) -> list[Switch]:
    """The switches whose images all have a vector under the new model."""
    return [Switch(*row) for row in connection.execute(_DESCRIBED)]


def indexable(connection: sa.Connection) -> set[tuple[int, str]]:
    """The gallery id and new model id of each switch whose images are all described."""
    return {(each.gallery_id, each.model_id) for each in described(connection)}


def hold(connection: sa.Connection, job_id: int, server: str, until: datetime) -> None:
    """Set how long a server asks the job to wait. A moment that has passed says it is ready."""
    connection.execute(switch_holds.delete().filter_by(job_id=job_id, server=server))
    connection.execute(switch_holds.insert().values(job_id=job_id, server=server, until=until))


def holds(connection: sa.Connection, job_id: int) -> dict[str, datetime]:
    """Until when each server that has seen the switch asks it to wait."""
    rows = connection.execute(switch_holds.select().filter_by(job_id=job_id))
    return {row.server: row.until for row in rows}
