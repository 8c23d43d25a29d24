"""The tables of any revision, which `tables` knows only for the latest, and their ids' counters."""

from dataclasses import dataclass

import sqlalchemy as sa

from reidserve.storage.engine.database import own_tables
from reidserve.storage.engine.upgrade_checks import COUNTERS, set_counter


@dataclass(frozen=True)
class Schema:
    tables: list[sa.Table]
    """Each comes after those that it refers to."""
    counting: set[str]
    """The names of those that count their ids."""


def reflect(connection: sa.Connection, revision: str) -> Schema:
    """Of a database at that revision. The migrations say which tables are the service's own."""
    own = own_tables(revision)
    metadata = sa.MetaData()
    metadata.reflect(connection, only=list(own))
    return Schema(metadata.sorted_tables, {name for name, counts in own.items() if counts})


def is_empty(connection: sa.Connection) -> bool:
    inspector = sa.inspect(connection)
    return not inspector.get_table_names() and "dbos" not in inspector.get_schema_names()


def last_id(connection: sa.Connection, table: sa.Table) -> int:
    """The highest that has been given out, whether or not its row is still there."""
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
