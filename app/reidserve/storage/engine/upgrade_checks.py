"""Making sure, before the commit, that migrations have lost nothing.

SQLite alters a table by copying it, dropping it and renaming the copy. With foreign keys on, the
drop cascades, so migrations run with them off. The copy also loses AUTOINCREMENT and its counter.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from reidserve.errors import ReidError

COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
"""The highest id that each of SQLite's AUTOINCREMENT tables has given out."""

_COPY_PREFIX = "_alembic_tmp_"
_AUTOINCREMENT = sa.text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")


def autoincrement_tables(connection: sa.Connection) -> set[str]:
    """The names of SQLite's AUTOINCREMENT tables."""
    return set(connection.scalars(_AUTOINCREMENT))


def set_counter(connection: sa.Connection, table: str, last_id: int) -> None:
    connection.execute(COUNTERS.delete().filter_by(name=table))
    connection.execute(COUNTERS.insert().values(name=table, seq=last_id))


@contextmanager
def keeping_rows(
    connection: sa.Connection,
    old_tables: Collection[str],
    new_tables: Collection[str],
    may_shrink: Collection[str],
) -> Iterator[None]:
    """Raise if the block leaves a table with fewer rows, or more rows that refer to nothing."""
    if connection.dialect.name != "sqlite":
        for name in sorted(old_tables):  # Or a running server's deletions would count as losses.
            connection.exec_driver_sql(f'LOCK TABLE "{name}" IN EXCLUSIVE MODE')
    before, orphans = _row_counts(connection, old_tables), _orphans(connection, old_tables)
    yield
    after = _row_counts(connection, new_tables)
    lost = before - after
    # The rows of a table that is gone may be in one that is new, as after renaming it.
    gone = {name for name in old_tables if name not in new_tables and name not in may_shrink}
    moved = sum(rows for name, rows in after.items() if name not in old_tables)
    excused = {*may_shrink, *(gone if sum(lost[name] for name in gone) <= moved else ())}
    if losses := [f"{rows:,} of {name}" for name, rows in lost.items() if name not in excused]:
        raise _refusal(f"lose rows ({', '.join(sorted(losses))})")
    if broken := _orphans(connection, new_tables) - orphans:
        raise _refusal(f"leave rows that refer to nothing (in {', '.join(sorted(broken))})")


@contextmanager
def keeping_counters(connection: sa.Connection) -> Iterator[None]:
    """Give each table that the block rebuilds its AUTOINCREMENT and its counter back."""
    if connection.dialect.name != "sqlite":
        yield
        return

    def keep_autoincrement(_: sa.Connection, statement: object, *rest: Any) -> None:
        if isinstance(statement, sa.schema.CreateTable):
            copies = {_COPY_PREFIX + name for name in autoincrement_tables(connection)}
            if statement.element.name in copies:
                statement.element.dialect_options["sqlite"]["autoincrement"] = True

    autoincrement, before = autoincrement_tables(connection), _counters(connection)
    sa.event.listen(connection, "before_execute", keep_autoincrement)
    try:
        yield
    finally:
        sa.event.remove(connection, "before_execute", keep_autoincrement)
    kept = autoincrement.intersection(sa.inspect(connection).get_table_names())
    if stopped := kept - autoincrement_tables(connection):
        raise _refusal(f"let ids be used twice (in {', '.join(sorted(stopped))})")
    for name in kept.intersection(before - _counters(connection)):
        set_counter(connection, name, before[name])


def _counters(connection: sa.Connection) -> Counter[str]:
    if not autoincrement_tables(connection):  # SQLite makes its table of counters with the first.
        return Counter()
    return Counter({row.name: row.seq for row in connection.execute(COUNTERS.select())})


def _row_counts(connection: sa.Connection, tables: Collection[str]) -> Counter[str]:
    count = sa.select(sa.func.count())
    rows = {name: connection.scalar(count.select_from(sa.table(name))) or 0 for name in tables}
    return Counter(rows)


def _orphans(connection: sa.Connection, tables: Collection[str]) -> Counter[str]:
    """How many rows of each table break a foreign key. On PostgreSQL none can."""
    if connection.dialect.name != "sqlite":
        return Counter()
    checks = (connection.exec_driver_sql(f'PRAGMA foreign_key_check("{name}")') for name in tables)
    return Counter(row[0] for check in checks for row in check)


def _refusal(harm: str) -> ReidError:
    return ReidError(
        f"Upgrading the database would {harm}, so nothing was changed. This is a fault in this "
        "release: go on with the one before, and report it."
    )
