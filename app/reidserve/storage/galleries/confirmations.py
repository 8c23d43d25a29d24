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
from reidserve.storage.tables import confirmations, confirmed_images, identities, images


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

    @property
    def labelled_ids(self) -> list[int]:
        """Those of the probe and the result whose label it changed."""
        return [self.probe_id] * self.labelled_probe + [self.result_id] * self.labelled_result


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


def note_named(connection: sa.Connection, confirmation_id: int, image_ids: Sequence[int]) -> None:
    """Record which images a confirmation has named."""
    if rows := [{"confirmation_id": confirmation_id, "image_id": each} for each in image_ids]:
        connection.execute(confirmed_images.insert(), rows)


def named_through(done: Confirmation) -> sa.ColumnElement[bool]:
    """The images that have their name from a confirmation.

    Those are the ones that it named, and later images of tracks that had no name before it.
    """
    recorded = sa.select(confirmed_images.c.image_id).filter_by(confirmation_id=done.id)
    own, older, result = images.alias(), images.alias(), images.alias()
    touched = sa.select(own.c.track).where(own.c.id.in_(recorded)).distinct().subquery()
    named_before = sa.exists().where(
        older.c.track == touched.c.track,
        older.c.identity_id.is_not(None),
        older.c.created_at <= done.created_at,
        older.c.id.not_in(recorded),
    )
    name = sa.select(result.c.identity_id).filter_by(id=done.result_id).scalar_subquery()
    later = images.c.track.in_(sa.select(touched.c.track).where(~named_before))
    through = images.c.id.in_(recorded) | images.c.id.in_(done.labelled_ids) | later
    return through & (images.c.identity_id == name)


def built_on(connection: sa.Connection, done: Confirmation) -> int | None:
    """The id of the newest later confirmation that involves an image which this one named."""
    named = sa.select(images.c.id).where(named_through(done))
    sides = confirmations.c.probe_id, confirmations.c.result_id
    about = sa.or_(*(side.in_(some) for side in sides for some in (named, done.labelled_ids)))
    newest = sa.select(sa.func.max(confirmations.c.id)).where(about, confirmations.c.id > done.id)
    return connection.execute(newest).scalar()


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
