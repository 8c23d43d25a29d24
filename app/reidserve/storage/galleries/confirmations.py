"""Users' word that two images show one person."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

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
    """The result's, as it is now."""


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
    query = _RECORDS.where(*(confirmations.c[name] == value for name, value in equal_to.items()))
    row = connection.execute(query.order_by(confirmations.c.id.desc()).limit(1)).first()
    return Confirmation(*row) if row else None


def latest_about(connection: sa.Connection, image_ids: Sequence[int]) -> int | None:
    about = confirmations.c.probe_id.in_(image_ids) | confirmations.c.result_id.in_(image_ids)
    found: int | None = connection.scalar(sa.select(sa.func.max(confirmations.c.id)).where(about))
    return found


def page(connection: sa.Connection, gallery_id: int, request: PageRequest) -> Page[Confirmation]:
    query = _RECORDS.where(confirmations.c.gallery_id == gallery_id)
    return read_page(connection, query, confirmations.c.id, Confirmation, request)


def delete(connection: sa.Connection, confirmation_id: int) -> None:
    connection.execute(confirmations.delete().filter_by(id=confirmation_id))
