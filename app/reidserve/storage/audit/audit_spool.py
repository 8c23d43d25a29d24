"""Audit events on their way to the database, for requests that must not wait for its writer.

It is hand-written because queue libraries, DBOS included, commit to a database for each item, and
fail when the disk is full, while a search must neither wait nor fail for its audit entry.

Each event is appended to a JSON Lines file, which outlives the process. A process locks the file
that it is writing, so any other is finished or was left by a crash, and whoever finds it stores it.
"""

import fcntl
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import FileIO
from itertools import islice
from pathlib import Path
from typing import IO
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError

from reidserve.storage.audit import audit
from reidserve.storage.audit.audit import Event
from reidserve.storage.engine.data_folder import open_private
from reidserve.storage.engine.database import Database
from reidserve.storage.tables import now

logger = logging.getLogger(__name__)

_MAX_IN_MEMORY = 100_000
_BATCH = 1000
_JSON = TypeAdapter(Event)


class AuditSpool:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder
        self._file: FileIO | None = None
        self._in_memory: list[Event] = []
        """The events that could not be written to the file."""
        self._lost = 0
        self._write_lock, self._flush_lock = threading.Lock(), threading.Lock()

    def note(self, event: Event) -> None:
        """Append an event to the file, or else keep it in memory, or else count it as lost."""
        line = b"\n" + _JSON.dump_json(event)  # A line that was cut off does not spoil the next.
        with self._write_lock:
            with suppress(OSError):
                self._file = self._file or self._new_file()
                if self._file.write(line) == len(line):
                    return
            if not self._in_memory:
                logger.error("The data folder takes no audit entries, so they are held in memory")
            if len(self._in_memory) < _MAX_IN_MEMORY:
                self._in_memory.append(event)
            else:
                self._lost += 1

    def flush(self) -> None:
        """Store all that has been noted, once. After an error, the rest waits for the next call."""
        with self._flush_lock:
            self._store_files()  # First, so that files do not pile up while the database is away.
            self.close()
            self._store_files()
            while some := self._in_memory[:_BATCH]:
                self._store(some)
                del self._in_memory[: len(some)]
            if lost := self._lost:
                self._store([Event("entries_lost", "server", None, None, {"count": lost}, now())])
                with self._write_lock:
                    self._lost -= lost

    def close(self) -> None:
        with self._write_lock:
            file, self._file = self._file, None
        if file:
            file.close()

    def _new_file(self) -> FileIO:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        while True:
            path = self._folder / f"{now():%Y%m%d%H%M%S%f}-{uuid4().hex}.jsonl"
            file = FileIO(path, "x", opener=open_private)
            fcntl.flock(file, fcntl.LOCK_EX)
            if path.exists():  # Or else a flush took it before it was locked.
                return file
            file.close()

    def _store_files(self) -> None:
        for path in sorted(self._folder.glob("*.jsonl")):
            # NFS gives an exclusive lock only on a file that is open for writing.
            with suppress(BlockingIOError, FileNotFoundError), path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                events = _events(file)
                while some := list(islice(events, _BATCH)):
                    self._store(some)
                path.unlink()

    def _store(self, events: Sequence[Event]) -> None:
        """Store a batch. If its first event is stored already, this is a retry: skip duplicates."""
        with self._database.writing() as connection:
            if audit.is_stored(connection, events[0]):
                events = [event for event in events if not audit.is_stored(connection, event)]
            if events:
                audit.add(connection, events)


def _events(file: IO[bytes]) -> Iterator[Event]:
    for line in file:
        with suppress(ValidationError):  # A line cut off by a full disk. It was kept in memory.
            yield _JSON.validate_json(line)
