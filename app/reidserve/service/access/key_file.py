"""Making the key in one replica's file valid on all replicas.

Replicas share only the database, so each lists its key there, and `api-key.shared` remembers the
listed digest so that the key can be revoked once its file has been replaced.
"""

import socket

from reidserve.service.access.keys import add_audited, digest_of, revoke_audited
from reidserve.settings import Settings, find_api_key, make_key_file
from reidserve.storage import keys
from reidserve.storage.engine.database import Database, lock


def share(settings: Settings, database: Database) -> None:
    """List the file's key as an admin key, and revoke the one that it or REID_API_KEY replaces.

    A file whose key has been revoked gets a new one.
    """
    digest_file = settings.data_dir / "api-key.shared"
    with database.writing() as connection:
        lock(connection, "keys")
        digest = None
        if settings.api_key is None:
            listed = keys.by_digest(connection, _digest(settings))
            if listed and listed.revoked_at:
                settings.key_file.unlink()
                make_key_file(settings)
            digest = _digest(settings)
        earlier = digest_file.read_bytes() if digest_file.exists() else None
        if earlier and earlier != digest and (replaced := keys.by_digest(connection, earlier)):
            revoke_audited(connection, int(replaced.id))
    if digest is None:
        return
    if digest != earlier:  # Before listing it, so that no listed key is ever forgotten.
        digest_file.touch(0o600)
        digest_file.write_bytes(digest)
    with database.writing() as connection:
        lock(connection, "keys")
        if keys.by_digest(connection, digest) is None:
            add_audited(connection, digest, f"api-key on {socket.gethostname()}", "admin", None)


def _digest(settings: Settings) -> bytes:
    return digest_of(find_api_key(settings).encode())
