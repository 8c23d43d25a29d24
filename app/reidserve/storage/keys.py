"""API keys. Only a digest of each secret is stored."""

from collections.abc import Sequence

import sqlalchemy as sa

from reidserve.records.keys import Key
from reidserve.roles import Role
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import api_keys, now

_BY_DIGEST = api_keys.select().where(api_keys.c.digest == sa.bindparam("digest"))


def add(
    connection: sa.Connection, digest: bytes, name: str, role: Role, galleries: Sequence[str] | None
) -> Key:
    insert = api_keys.insert().values(digest=digest, name=name, role=role, galleries=galleries)
    return Key.of(connection.execute(insert.returning(api_keys)).one())


def by_digest(connection: sa.Connection, digest: bytes) -> Key | None:
    row = connection.execute(_BY_DIGEST, {"digest": digest}).first()
    return Key.of(row) if row else None


def exists(connection: sa.Connection, key_id: int) -> bool:
    return connection.scalar(sa.select(api_keys.c.id).filter_by(id=key_id)) is not None


def page(connection: sa.Connection, request: PageRequest) -> Page[Key]:
    return read_page(connection, api_keys.select(), api_keys.c.id, Key, request)


def revoke(connection: sa.Connection, key_id: int) -> bool:
    """Revoke a key. False if it is unknown or was revoked already."""
    update = api_keys.update().filter_by(id=key_id, revoked_at=None).values(revoked_at=now())
    return connection.execute(update).rowcount == 1
