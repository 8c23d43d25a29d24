"""API keys. Only a digest of each secret is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from reidserve.roles import Role
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import api_keys, now


@dataclass(frozen=True)
class Key:
    id: int
    name: str
    role: Role
    galleries: list[str] | None
    revoked_at: datetime | None
    created_at: datetime


_SHOWN = [column for column in api_keys.c if column is not api_keys.c.digest]
_RIGHTS = sa.select(api_keys.c.role, api_keys.c.galleries, api_keys.c.id).where(
    api_keys.c.digest == sa.bindparam("digest"), api_keys.c.revoked_at.is_(None)
)


def add(
    connection: sa.Connection, digest: bytes, name: str, role: Role, galleries: Sequence[str] | None
) -> Key:
    insert = api_keys.insert().values(digest=digest, name=name, role=role, galleries=galleries)
    return Key(*connection.execute(insert.returning(*_SHOWN)).one())


def rights(connection: sa.Connection, digest: bytes) -> tuple[Role, list[str] | None, int] | None:
    """The role, the galleries and the id of a key, unless it is unknown or revoked."""
    row = connection.execute(_RIGHTS, {"digest": digest}).first()
    return (row[0], row[1], row[2]) if row else None


def by_digest(connection: sa.Connection, digest: bytes) -> Key | None:
    row = connection.execute(sa.select(*_SHOWN).where(api_keys.c.digest == digest)).first()
    return Key(*row) if row else None


def exists(connection: sa.Connection, key_id: int) -> bool:
    return connection.scalar(sa.select(api_keys.c.id).filter_by(id=key_id)) is not None


def page(connection: sa.Connection, request: PageRequest) -> Page[Key]:
    return read_page(connection, sa.select(*_SHOWN), api_keys.c.id, Key, request)


def revoke(connection: sa.Connection, key_id: int) -> bool:
    """False unless the key was valid until now."""
    update = api_keys.update().filter_by(id=key_id, revoked_at=None).values(revoked_at=now())
    return connection.execute(update).rowcount == 1
