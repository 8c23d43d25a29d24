"""What PostgreSQL needs so that no process waits for ever on one that is gone or paused."""

import logging
import time
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

logger = logging.getLogger(__name__)

_APPLICATION = "reidserve"
_RECONNECT_SECONDS = 0.5
_CONNECTION = {
    "application_name": _APPLICATION,
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
_TRANSIENT = ("08", "25P03", "40", "53300", "57P")
"""SQLSTATEs of a lost connection, an idle or rolled back transaction, a full server, a shutdown."""

_END_STALLED = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user"
    " AND application_name = :application AND backend_xid IS NOT NULL"
    " AND wait_event = 'ClientRead' AND state_change < now() - :timeout"
)


def complete(url: sa.URL) -> sa.URL:
    """The URL with a driver, and with those connection options that it does not set itself."""
    return url.set(drivername="postgresql+psycopg", query={**_CONNECTION, **url.query})


def limit_idle_writers(engine: sa.Engine, seconds: float) -> None:
    """Have the server undo a write whose process has gone silent, which frees its locks."""
    limit = f"SET LOCAL idle_in_transaction_session_timeout = {round(1000 * seconds)}"

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        if connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(limit)


def end_stalled_writers(connection: sa.Connection, seconds: float) -> None:
    """End writers that stalled halfway through a statement, which the idle timeout misses."""
    timeout = timedelta(seconds=seconds)
    connection.execute(_END_STALLED, {"application": _APPLICATION, "timeout": timeout})


def wait_for_server(engine: sa.Engine) -> None:
    """Make connecting wait while the server is away."""

    @sa.event.listens_for(engine, "do_connect")
    def connect(dialect: Any, _: object, arguments: Any, options: Any) -> Any:
        cause = ""
        while True:
            try:
                return dialect.connect(*arguments, **options)
            except dialect.loaded_dbapi.OperationalError as error:
                if cause != (cause := str(error).partition("\n")[0]):
                    logger.warning("Waiting for the database: %s", cause)
                time.sleep(_RECONNECT_SECONDS)


def is_transient(error: BaseException) -> bool:
    """Whether a transaction was cut off for a reason that says nothing against trying again."""
    # Only psycopg's errors have a `sqlstate`. Importing it would slow a start on SQLite.
    if not (isinstance(error, sa.exc.DBAPIError) and hasattr(error.orig, "sqlstate")):
        return False
    if error.connection_invalidated:
        return True
    if state := getattr(error.orig, "sqlstate", None):
        return str(state).startswith(_TRANSIENT)
    return isinstance(error, sa.exc.OperationalError) and error.statement is None
