"""Users' confirmations that two images show one person, with what is needed to undo each.

A confirmation that took its probe from another identity refers to that by id. If relabelling
empties the identity, its row goes, so the confirmation keeps the name. If deleting empties it,
the name is erased, and undoing leaves the probe unlabelled.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from reidserve.datasets.records import tidy
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import confirmations, identities, images


@dataclass(frozen=True)
class Confirmation:
    id: int
    gallery_id: int
    probe_id: int
    result_id: int
    stored_probe: bool
    labelled_probe: bool
    labelled_result: bool
    former_identity_id: int | None
    former_name: str | None
    created_at: datetime
    identity: str | None
    """The result image's present identity."""


_RECORDS = (
    sa.select(confirmations, identities.c.name.label("identity"))
    .join_from(confirmations, images, images.c.id == confirmations.c.result_id)
    .outerjoin(identities, identities.c.id == images.c.identity_id)
)


def add(connection: sa.Connection, **columns: Any) -> Confirmation:
    insert = confirmations.insert().values(columns).returning(confirmations.c.id)
    query = _RECORDS.where(confirmations.c.id == connection.scalar(insert))
    return Confirmation(*connection.execute(query).one())


def latest(connection: sa.Connection, **equal_to: int) -> Confirmation | None:
    """The newest confirmation whose columns have the given values."""
    query = _RECORDS.where(*(confirmations.c[name] == value for name, value in equal_to.items()))
    row = connection.execute(query.order_by(confirmations.c.id.desc()).limit(1)).first()
    return Confirmation(*row) if row else None


def latest_about(connection: sa.Connection, image_ids: Sequence[int]) -> int | None:
    """The id of the newest confirmation that involves any of the images."""
    about = confirmations.c.probe_id.in_(image_ids) | confirmations.c.result_id.in_(image_ids)
    return connection.execute(sa.select(sa.func.max(confirmations.c.id)).where(about)).scalar()


def page(connection: sa.Connection, gallery_id: int, request: PageRequest) -> Page[Confirmation]:
    query = _RECORDS.where(confirmations.c.gallery_id == gallery_id)
    return read_page(connection, query, confirmations.c.id, Confirmation, request)


def delete(connection: sa.Connection, confirmation_id: int) -> None:
    connection.execute(confirmations.delete().filter_by(id=confirmation_id))


def merge_people(connection: sa.Connection, source_id: int, target_id: int) -> None:
    """Make undoing restore the identity into which another has been merged."""
    update = confirmations.update().filter_by(former_identity_id=source_id)
    connection.execute(update.values(former_identity_id=target_id))


def replace_former_identity(connection: sa.Connection, identity_id: int, name: str) -> None:
    """Make undoing restore a name in place of an identity whose row is about to go."""
    update = confirmations.update().filter_by(former_identity_id=identity_id)
    connection.execute(update.values(former_identity_id=None, former_name=name))


def replace_former_name(
    connection: sa.Connection, gallery_id: int, old: str, new: str | None
) -> None:
    """Make undoing restore another name, or none."""
    update = confirmations.update().where(_formerly(gallery_id, old))
    connection.execute(update.values(former_name=new))


def has_former_name(connection: sa.Connection, gallery_id: int, name: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_formerly(gallery_id, name)))))


def _formerly(gallery_id: int, name: str) -> sa.ColumnElement[bool]:
    # Without the + 0, SQLite might walk the gallery's index in place of the name's.
    own = confirmations.c.gallery_id + 0 == gallery_id
    return confirmations.c.former_name.in_([name, tidy(name)]) & own
