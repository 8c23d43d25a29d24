"""Making, recognising and revoking keys."""

import hashlib
from collections.abc import Sequence

import sqlalchemy as sa

from reidserve.records.keys import Key
from reidserve.roles import Role
from reidserve.service.access.access import Grant
from reidserve.service.context import Context
from reidserve.service.errors import NotFoundError
from reidserve.service.lookup import row_id
from reidserve.service.privacy import audit
from reidserve.settings import new_api_key
from reidserve.storage import keys
from reidserve.storage.paging import Page, PageRequest


def create(
    context: Context, name: str, role: Role, galleries: Sequence[str] | None
) -> tuple[Key, str]:
    """The key's record, and its secret, which cannot be had again."""
    secret = new_api_key()
    limit = None if galleries is None else sorted(set(galleries))
    with context.database.writing() as connection:
        return add_audited(connection, digest_of(secret.encode()), name, role, limit), secret


def recognise(context: Context, secret: bytes) -> Grant | None:
    """What a secret allows. Nothing is cached, so a revocation holds at once in every process."""
    with context.database.reading() as connection:
        key = keys.by_digest(connection, digest_of(secret))
    return Grant(key.role, key.galleries, int(key.id)) if key and not key.revoked_at else None


def page(context: Context, request: PageRequest) -> Page[Key]:
    with context.database.reading() as connection:
        return keys.page(connection, request)


def revoke(context: Context, key_id: str) -> None:
    with context.database.writing() as connection:
        if not keys.exists(connection, row_id(key_id)):
            # The text is not repeated, since it may be a secret that was sent in place of its id.
            raise NotFoundError("There is no key with this id. List the keys to see their ids.")
        revoke_audited(connection, int(key_id))


def add_audited(
    connection: sa.Connection, digest: bytes, name: str, role: Role, galleries: Sequence[str] | None
) -> Key:
    key = keys.add(connection, digest, name, role, galleries)
    audit.record(connection, "create_key", key_id=key.id, role=role, galleries=galleries)
    return key


def revoke_audited(connection: sa.Connection, key_id: int) -> None:
    if keys.revoke(connection, key_id):
        audit.record(connection, "revoke_key", key_id=str(key_id))


def digest_of(secret: bytes) -> bytes:
    """Plain SHA-256: a secret has 256 random bits, so a salt or a slow hash would add nothing."""
    return hashlib.sha256(secret).digest()
