"""Making the key in one replica's file hold on all replicas."""

import socket

from reidserve.service.access.keys import add, digest_of, withdraw
from reidserve.settings import Settings, find_api_key, make_key_file
from reidserve.storage import keys
from reidserve.storage.engine.database import Database, lock


def share(settings: Settings, database: Database) -> None:
    """List the file's key as an admin key, and revoke the one that it or REID_API_KEY replaces.

    A file whose key has been revoked gets a new one.
    """
    note = settings.data_dir / "api-key.shared"
    with database.writing() as connection:
        lock(connection, "keys")
        digest = None
        if settings.api_key is None:
            listed = keys.by_digest(connection, _digest(settings))
            if listed and listed.revoked_at:
                settings.key_file.unlink()
                make_key_file(settings)
            digest = _digest(settings)
        earlier = note.read_bytes() if note.exists() else None
        if earlier and earlier != digest and (replaced := keys.by_digest(connection, earlier)):
            withdraw(connection, replaced.id)
    if digest is None:
        return
    if digest != earlier:
        note.touch(0o600)
        note.write_bytes(digest)  # First, so that no key is ever listed without its note.
    with database.writing() as connection:
        lock(connection, "keys")
        if keys.by_digest(connection, digest) is None:
            add(connection, digest, f"api-key on {socket.gethostname()}", "admin", None)


def _digest(settings: Settings) -> bytes:
    return digest_of(find_api_key(settings).encode())
