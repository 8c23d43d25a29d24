"""Getting deleted bytes out of the database's files.

A deletion writes zeroed pages to the log, but the database file and the log's earlier frames hold
the old ones until the log is emptied. Each deletion notes that in its own transaction, so neither a
crash nor a long reader can make it be forgotten.
"""

import sqlalchemy as sa

from reidserve.storage.database import Database
from reidserve.storage.tables import pending_wipes

_LATEST = sa.select(sa.func.max(pending_wipes.c.id))


def request(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(pending_wipes.insert())


def carry_out(database: Database, seconds: float) -> bool:
    """Wipe what is pending, waiting this long for other transactions. False if some still is."""
    if not database.is_sqlite:
        return True
    with database.reading() as connection:
        latest = connection.scalar(_LATEST)
    if latest is None:
        return True
    if not database.empty_log(seconds):
        return False
    with database.writing() as connection:
        connection.execute(pending_wipes.delete().where(pending_wipes.c.id <= latest))
    return True
