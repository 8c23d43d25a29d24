"""People. Everything else refers to one by id, and a person lasts as long as their images do."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from reidserve.datasets.records import tidy
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import identities, images


@dataclass(frozen=True)
class Identity:
    id: int
    gallery_id: int
    name: str
    created_at: datetime
    image_count: int
    cover_image_id: int


_SHOWS_THEM = images.c.identity_id == identities.c.id
_RECORDS = sa.select(
    identities,
    sa.select(sa.func.count()).where(_SHOWS_THEM).scalar_subquery().label("image_count"),
    sa.select(sa.func.min(images.c.id))
    .where(_SHOWS_THEM)
    .scalar_subquery()
    .label("cover_image_id"),
)
_NAMED = sa.select(identities.c.name, identities.c.id).where(
    identities.c.gallery_id == sa.bindparam("gallery"),
    identities.c.name.in_(sa.bindparam("names", expanding=True)),
)
_ENROL = identities.insert().returning(identities.c.name, identities.c.id)


def by_name(connection: sa.Connection, gallery_id: int, name: str) -> Identity | None:
    query = _RECORDS.where(identities.c.gallery_id == gallery_id, identities.c.name == name)
    row = connection.execute(query).first()
    return Identity(*row) if row else None


def page(
    connection: sa.Connection, gallery_id: int, request: PageRequest, containing: str | None = None
) -> Page[Identity]:
    query = _RECORDS.where(identities.c.gallery_id == gallery_id)
    if containing:
        # SQLite ignores the case of ASCII letters only, and so does PostgreSQL in the C locale.
        # A letter may have another form at the end of a word, as sigma has.
        finals = ((each, f"A{each}".upper().lower()[1:]) for each in containing)
        cases = ({c, c.lower(), c.upper(), c.upper().lower(), final} for c, final in finals)
        pattern = "".join(f"(?:{'|'.join(map(re.escape, sorted(each)))})" for each in cases)
        query = query.where(identities.c.name.regexp_match(pattern))
    return read_page(connection, query, identities.c.id, Identity, request)


def id_of(connection: sa.Connection, gallery_id: int, name: str) -> int | None:
    query = sa.select(identities.c.id).filter_by(gallery_id=gallery_id, name=name)
    found: int | None = connection.scalar(query)
    return found


def name_of(connection: sa.Connection, identity_id: int | None) -> str | None:
    name: str | None = connection.scalar(sa.select(identities.c.name).filter_by(id=identity_id))
    return name


def enrol(connection: sa.Connection, gallery_id: int, names: Iterable[str]) -> dict[str, int]:
    """The id of the person who has each name, or else its tidy form, which is enrolled if new."""
    if not (wanted := {name: tidy(name) for name in names}):
        return {}
    spellings = list({*wanted, *wanted.values()})
    known = connection.execute(_NAMED, {"gallery": gallery_id, "names": spellings})
    ids = {row.name: row.id for row in known}
    missing = (tidied for name, tidied in wanted.items() if name not in ids and tidied not in ids)
    if new := [{"gallery_id": gallery_id, "name": name} for name in dict.fromkeys(missing)]:
        ids |= {row.name: row.id for row in connection.execute(_ENROL, new)}
    return {name: ids.get(name) or ids[tidied] for name, tidied in wanted.items()}


def rename(connection: sa.Connection, identity_id: int, name: str) -> None:
    connection.execute(identities.update().filter_by(id=identity_id).values(name=name))


def forget_if_unseen(connection: sa.Connection, identity_id: int | None) -> None:
    """Delete a person of whom no image is left."""
    unseen = ~sa.exists().where(_SHOWS_THEM)
    connection.execute(identities.delete().where(identities.c.id == identity_id, unseen))
