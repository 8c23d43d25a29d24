"""Connections and transactions."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal

import alembic.command
import alembic.config
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from reidserve.errors import ReidError
from reidserve.resources import MIGRATIONS
from reidserve.storage.engine import data_folder, postgresql, upgrade_checks

_PRAGMAS = (
    "busy_timeout = 120000",  # Writers wait for their turn.
    "journal_mode = WAL",  # Readers and the writer never wait for each other.
    "synchronous = FULL",  # A commit is on the disk before it returns.
    "journal_size_limit = 67108864",  # The log shrinks again after a model has passed through.
    "cache_size = -32768",  # KiB for each connection: a small gallery's vectors stay at hand.
    "foreign_keys = ON",
    "secure_delete = ON",  # What is deleted is overwritten with zeros, free pages too.
)


class Database:
    def __init__(
        self, url: str, lease_seconds: float = 30, wait_for_database: bool = False
    ) -> None:
        """The last two arguments apply to PostgreSQL only.

        A writer that is silent for `lease_seconds` loses its transaction. With `wait_for_database`,
        connecting waits while the server is away.
        """
        try:
            self.url = sa.make_url(url)
        except ValueError:  # Its message may hold a part of the password.
            raise sa.exc.ArgumentError("its URL has a port that is no number") from None
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.url.get_backend_name() in ("postgresql", "postgres"):
            self.url = postgresql.complete(self.url)
        elif not self.is_sqlite:
            raise sa.exc.ArgumentError("its URL begins with neither postgresql:// nor sqlite://")
        self._lease_seconds = lease_seconds
        # Parameters hold people's names, which must not reach a log by way of an error. Threads
        # are bounded where they are made, so the pool needs no bound of its own. The connection
        # that was used last has the warmest cache.
        self.engine = sa.create_engine(
            self.url,
            hide_parameters=True,
            max_overflow=-1,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            isolation_level=None if self.is_sqlite else "READ COMMITTED",
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            sa.event.listen(self.engine, "begin", _begin_sqlite)
            self._reader = self.engine
        else:
            postgresql.limit_idle_writers(self.engine, lease_seconds)
            if wait_for_database:
                postgresql.wait_for_server(self.engine)
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self._writer = self.engine.execution_options(writes=True)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that sees the database as it was at its first query."""
        return self._reader.begin()

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that is durable once the block ends. Keep slow work out of it."""
        return self._writer.begin()

    def end_stalled_writers(self) -> None:
        if not self.is_sqlite:
            with self.reading() as connection:
                postgresql.end_stalled_writers(connection, self._lease_seconds)

    def migrate(self) -> None:
        """Bring the schema up to date, wholly or not at all."""
        with self.migrating() as connection:
            upgrade(connection)

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """A transaction to `upgrade` in. On SQLite, foreign keys are off and nothing cascades."""
        if self.is_sqlite:
            _check_sqlite_version()
            data_folder.prepare_database_file(Path(str(self.url.database)).resolve())
        with self._writer.connect() as connection:
            if self.is_sqlite:
                connection.detach()  # It must never return to the pool.
                connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
            with connection.begin():
                lock(connection, "schema")
                yield connection

    def close(self) -> None:
        self.engine.dispose()


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    """Run the migrations up to a revision, and raise if they have lost anything.

    One that is meant to delete rows names their tables in a module attribute, `may_shrink`.
    """
    current = MigrationContext.configure(connection).get_current_revision()
    scripts = ScriptDirectory(MIGRATIONS)
    if current in (None, revision, scripts.get_current_head()):
        _run_migrations(connection, revision)
        return
    old_tables, new_tables = own_tables(str(current)), own_tables(revision)
    pending = scripts.iterate_revisions(revision, current)
    may_shrink = {name for each in pending for name in getattr(each.module, "may_shrink", ())}
    with upgrade_checks.keeping_rows(connection, old_tables, new_tables, may_shrink):
        _run_migrations(connection, revision)


def own_tables(revision: str) -> dict[str, bool]:
    """The service's tables at a revision, and whether each generates its ids."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as trial:
        _run_migrations(trial, revision)
        names = set(sa.inspect(trial).get_table_names()) - {"alembic_version"}
        autoincrement = upgrade_checks.autoincrement_tables(trial)
    return {name: name in autoincrement for name in names}


def _run_migrations(connection: sa.Connection, revision: str) -> None:
    config = alembic.config.Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    with upgrade_checks.keeping_counters(connection):
        alembic.command.upgrade(config, revision)


def lock(
    connection: sa.Connection,
    name: Literal["schema", "galleries", "models", "jobs", "keys", "clock"],
) -> None:
    """Hold a named PostgreSQL advisory lock until the commit. SQLite has one writer anyway."""
    if connection.dialect.name != "sqlite":
        key = zlib.crc32(f"reidserve {name}".encode())
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))


def _check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < (3, 35):  # The first version with RETURNING.
        raise ReidError(
            f"This Python uses SQLite {sqlite3.sqlite_version}, and the service needs 3.35 or "
            "later. Use a Python with a newer SQLite or the Docker image, or set "
            "REID_DATABASE_URL to PostgreSQL."
        )


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # Left to itself, the driver begins no transaction to read.
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@sa.event.listens_for(sa.Pool, "connect")
def _leave_log_to_scrubbing(connection: object, _: object) -> None:
    """Leave checkpoints to `scrubbing` until the log has 512 MiB, on DBOS's connections too."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA wal_autocheckpoint = 131072")


def _begin_sqlite(connection: sa.Connection) -> None:
    if connection.get_execution_options().get("writes"):
        # A transaction that reads first and asks for the write lock later fails without waiting.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.connection.cursor().execute("BEGIN")  # It cannot fail, so take the short way.
