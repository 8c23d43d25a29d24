"""Telling a full disk and an unreachable database from a defect, whichever library reports them."""

import errno
from collections.abc import Iterator

from reidserve.datasets.importing.sources import NO_ROOM
from reidserve.errors import ReidError

_NO_ROOM = (
    *(errno.errorcode[code] for code in NO_ROOM),
    # SQLite reports a quota, and a full disk under its shared memory, as these I/O errors.
    *("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"),
    "53100",
)
_NO_CONNECTION = "08006"
_UNAVAILABLE = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "08", "25P03", "53300", "57P")
"""Prefixes of error codes. PostgreSQL's mean a failed or idle connection, too many, a shutdown."""


class DiskFullError(ReidError):
    """A write found no room."""


class DatabaseUnavailableError(ReidError):
    """The database does not answer. The same request may succeed later."""

    def __init__(self) -> None:
        super().__init__(
            "The database cannot be reached. Try again shortly. If this lasts, check that it is "
            "running, and REID_DATABASE_URL."
        )


def explained(error: BaseException) -> ReidError | None:
    """The error to show in place of this one, if the fault is the disk's or the database's."""
    for cause in chain(error):
        code = _code(cause) or ""
        if code in _NO_ROOM:
            is_file = isinstance(cause, OSError)
            disk = "data folder or temporary folder (TMPDIR)" if is_file else "database"
            return DiskFullError(
                f"The disk of the server's {disk} is full, or refuses to be written to. What was "
                "stored before is safe. Make room there, and try again."
            )
        if code.startswith(_UNAVAILABLE):
            return DatabaseUnavailableError()
    return None


def chain(error: BaseException) -> Iterator[BaseException]:
    """An error, and those that led to it."""
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)


def reason(error: BaseException) -> str | None:
    """As much of what an error says as cannot hold a user's data."""
    return str(error) if _is_connection_failure(error) else _code(error)


def _code(error: BaseException) -> str | None:
    if isinstance(error, OSError):
        return errno.errorcode.get(error.errno or 0)
    if _is_connection_failure(error):
        return _NO_CONNECTION
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)


def _is_connection_failure(error: BaseException) -> bool:
    """Whether it is a psycopg error with no SQLSTATE, tested by name to avoid a slow import."""
    families = {(family.__module__, family.__name__) for family in type(error).__mro__}
    return ("psycopg", "OperationalError") in families and not getattr(error, "sqlstate", None)
