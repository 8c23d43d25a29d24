"""People. Everything else refers to one by id, and a person lasts as long as their images do."""

import re
from collections.abc import Iterable

import sqlalchemy as sa

from reidserve.datasets.records import tidy
from reidserve.records import galleries as records
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import identities, images


class Identity(records.Identity):
    """A person, with the id that users do not see."""

    id: int


_OWN_IMAGES = images.c.identity_id == identities.c.id
_IMAGE_COUNT = sa.select(sa.func.count()).where(_OWN_IMAGES).label("image_count")
_COVER = sa.select(sa.func.min(images.c.id)).where(_OWN_IMAGES).label("cover_image_id")
_RECORDS = sa.select(identities, _IMAGE_COUNT, _COVER)
_NAMED = sa.select(identities.c.name, identities.c.id).where(
    identities.c.gallery_id == sa.bindparam("gallery"),
    identities.c.name.in_(sa.bindparam("names", expanding=True)),
)
_ENROL = identities.insert().returning(identities.c.name, identities.c.id)


def by_name(connection: sa.Connection, gallery_id: int, name: str) -> Identity | None:
    query = _RECORDS.where(identities.c.gallery_id == gallery_id, identities.c.name == name)
    row = connection.execute(query).first()
    return Identity.of(row) if row else None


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


def name_of(connection: sa.Connection, identity_id: int | None) -> str | None:
    return connection.execute(sa.select(identities.c.name).filter_by(id=identity_id)).scalar()


def enrol(connection: sa.Connection, gallery_id: int, names: Iterable[str]) -> dict[str, int]:
    """Map each name to a person's id. An unknown name is tidied, and enrolled if still unknown."""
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


def is_empty(connection: sa.Connection, identity_id: int) -> bool:
    return not connection.scalar(sa.select(sa.exists().where(images.c.identity_id == identity_id)))


def delete_empty(connection: sa.Connection, *identity_ids: int | None) -> None:
    """Delete those of the people of whom no image is left."""
    empty = ~sa.exists().where(_OWN_IMAGES)
    connection.execute(identities.delete().where(identities.c.id.in_(identity_ids), empty))
