"""Getting deleted bytes out of the database's files.

A deletion writes zeroed pages to the log, but the database file and the log's earlier frames hold
the old ones until they are scrubbed. Each deletion notes that in its own transaction, so neither a
crash nor a long reader can make it be forgotten.
"""

from pathlib import Path

import sqlalchemy as sa

from reidserve.storage.engine import scrubbing
from reidserve.storage.engine.database import Database
from reidserve.storage.tables import galleries, pending_wipes, scrubs

_OUTSTANDING = sa.select(
    sa.select(sa.func.max(pending_wipes.c.id)).scalar_subquery(),
    sa.select(scrubs.c.unchecked).scalar_subquery(),
)
_PURGING = sa.select(sa.exists().where(galleries.c.name.is_(None)))


def request(connection: sa.Connection) -> None:
    """Record that this transaction deletes something whose bytes must be wiped."""
    if connection.dialect.name == "sqlite":
        connection.execute(pending_wipes.insert())


def run_pending(database: Database, seconds: float) -> bool:
    """Wipe what is pending, taking about this long at most. False if some still is.

    This is also what keeps the log short, so a server calls it every so often.
    """
    if not database.is_sqlite:
        return True
    with database.reading() as connection:
        latest, unchecked = connection.execute(_OUTSTANDING).one()
    path = Path(str(database.url.database))
    if latest is None:
        if unchecked or scrubbing.is_log_long(path):
            scrubbing.scrub(path, seconds, cut=False)
        return True
    if not scrubbing.scrub(path, seconds, cut=True):
        return False
    with database.writing() as connection:
        connection.execute(pending_wipes.delete().where(pending_wipes.c.id <= latest))
        if connection.scalar(_PURGING):  # So an empty table always means that all is wiped.
            request(connection)
    return True
