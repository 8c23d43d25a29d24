"""An uploaded video's files, which are kept where every worker can read them until its job ends.

They can take many GB. SQLite has one writer and a file that never shrinks, and its workers share a
disk, so there they lie in a folder beside the database. On PostgreSQL they are rows of an unlogged
table. Either way no footage reaches a write-ahead log or a backup.
"""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import sqlalchemy as sa

from reidserve.storage.engine.data_folder import open_private
from reidserve.storage.engine.database import Database
from reidserve.storage.jobs.arguments import VideoArguments
from reidserve.storage.jobs.jobs import UNFINISHED
from reidserve.storage.tables import jobs, video_parts

Files = Mapping[str, BinaryIO]
"""The open files of one upload, by names that hold only letters."""

_PART_BYTES = 4 * 2**20
_LOCK_NOT_AVAILABLE = "55P03"


def folder(database: Database) -> Path:
    """Where the files lie on SQLite."""
    return Path(f"{Path(str(database.url.database)).resolve()}-videos")


@contextmanager
def storing(database: Database, files: Files) -> Iterator[tuple[sa.Connection, str]]:
    """Store files, and yield a transaction in which to submit their job, and the upload's id.

    No other writer waits for the copying. An upload that no job takes is discarded.
    """
    upload = uuid4().hex
    if not database.is_sqlite:
        with database.writing() as connection:
            for name, file in files.items():
                insert = video_parts.insert().values(upload=upload, name=name)
                for number, content in enumerate(_parts(file)):
                    connection.execute(insert, {"number": number, "content": content})
            yield connection, upload
        return
    directory = folder(database)
    directory.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as locks, ExitStack() as undo:
        for name, file in files.items():
            path = directory / f"{upload}.{name}"
            undo.callback(path.unlink, missing_ok=True)
            copy = locks.enter_context(open(path, "xb", opener=open_private))
            fcntl.flock(copy, fcntl.LOCK_EX)  # It keeps `discard_unused` away until the commit.
            copy.writelines(_parts(file))
            copy.flush()
            os.fsync(copy.fileno())
        _sync(directory)
        with database.writing() as connection:
            yield connection, upload
        undo.pop_all()


@contextmanager
def opened(
    database: Database, upload: str, scratch: Path, on_part: Callable[[], None]
) -> Iterator[Files]:
    """An upload's files, or none if it is gone. Rows are copied to nameless files in `scratch`."""
    files: dict[str, BinaryIO] = {}
    with ExitStack() as stack:
        if database.is_sqlite:
            with suppress(FileNotFoundError):
                paths = folder(database).glob(f"{upload}.*")
                files = {path.suffix[1:]: stack.enter_context(path.open("rb")) for path in paths}
        else:
            query = video_parts.select().filter_by(upload=upload).order_by(*video_parts.primary_key)
            with (
                database.reading() as connection,
                connection.execute(query.execution_options(yield_per=1)) as parts,
            ):
                for part in parts:
                    if part.name not in files:
                        files[part.name] = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
                    files[part.name].write(part.content)
                    on_part()
            for file in files.values():
                file.seek(0)
        yield files


def discard_unused(database: Database) -> None:
    """Remove the uploads whose job has ended, or was never submitted because of a crash."""
    if database.is_sqlite:
        _discard_files(database)
    else:
        _discard_rows(database)


def _discard_files(database: Database) -> None:
    if not (paths := list(folder(database).glob("*.*"))):
        return
    with database.reading() as connection:
        in_use = _in_use(connection)
    for path in (path for path in paths if path.stem not in in_use):
        with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
            if not file.read(1):
                continue  # Its writer may be about to lock it.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            with database.reading() as connection:  # Its writer may have committed meanwhile.
                if path.stem not in _in_use(connection):
                    path.unlink()


def _discard_rows(database: Database) -> None:
    """Delete the unused rows, and whenever none remain, empty the files that dead rows lie in."""
    with database.reading() as connection:
        if not connection.scalar(sa.select(sa.func.pg_relation_size(video_parts.name))):
            return
        stored = set(connection.scalars(sa.select(video_parts.c.upload).distinct()))
        unused = stored - _in_use(connection)
    if unused == stored and _truncate(database):
        return
    for upload in unused:
        with database.writing() as connection:
            connection.execute(video_parts.delete().filter_by(upload=upload))


def _truncate(database: Database) -> bool:
    """Empty the table and its files. False if it is in use."""
    try:
        with database.writing() as connection:
            connection.exec_driver_sql(f"LOCK TABLE {video_parts.name} NOWAIT")
            if _in_use(connection):
                return False
            connection.exec_driver_sql(f"TRUNCATE {video_parts.name}")
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
            raise
        return False
    return True


def _in_use(connection: sa.Connection) -> set[str]:
    query = sa.select(jobs.c.arguments).where(UNFINISHED, jobs.c.kind == VideoArguments.kind)
    return {VideoArguments(**each).upload for each in connection.scalars(query)}


def _parts(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, _PART_BYTES), b"")


def _sync(directory: Path) -> None:
    """Make the names of a folder's new files survive a power cut."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
