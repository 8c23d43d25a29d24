"""Reading a database's tables and id counters at any revision. `tables` has only the latest."""

import sqlalchemy as sa

from reidserve.storage.engine.database import own_tables
from reidserve.storage.engine.upgrade_checks import COUNTERS, set_counter


def reflect(connection: sa.Connection, revision: str) -> list[sa.Table]:
    """The service's tables in a database at that revision, each after those that it refers to."""
    metadata = sa.MetaData()
    metadata.reflect(connection, only=list(own_tables(revision)))
    return metadata.sorted_tables


def is_empty(connection: sa.Connection) -> bool:
    inspector = sa.inspect(connection)
    return not inspector.get_table_names() and "dbos" not in inspector.get_schema_names()


def last_id(connection: sa.Connection, table: sa.Table) -> int:
    """The highest id that the table has given out, whether or not its row is still there."""
    if connection.dialect.name == "sqlite":
        return connection.scalar(sa.select(COUNTERS.c.seq).filter_by(name=table.name)) or 0
    return connection.scalar(sa.select(sa.func.pg_sequence_last_value(_sequence(table)))) or 0


def set_last_id(connection: sa.Connection, table: sa.Table, last: int) -> None:
    if connection.dialect.name == "sqlite":
        set_counter(connection, table.name, last)
    else:
        connection.execute(sa.select(sa.func.setval(_sequence(table), last)))


def _sequence(table: sa.Table) -> sa.Function[str]:
    [key] = table.primary_key
    return sa.func.pg_get_serial_sequence(table.name, key.name)
