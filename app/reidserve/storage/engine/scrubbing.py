"""Emptying SQLite's log, and zeroing the gaps of the pages that have passed through it.

This is hand-written because SQLite's only other remedy, VACUUM, rewrites the whole file and blocks
writers meanwhile, which is too slow to follow each erasure.

Every changed page passes through the log, so the work grows with what is written and not with the
database. That holds while nothing else empties the log. So each round leaves a random mark in it.
Where the mark is gone, as after a restart, the whole file is checked, a slice in each round.
"""

import fcntl
import os
import secrets
import sqlite3
import time
from contextlib import closing
from functools import partial
from io import FileIO
from pathlib import Path

import numpy as np

from reidserve.storage.engine.page_gaps import DatabaseFile

_LONG_LOG_BYTES = 16 * 2**20
_SLICE_PAGES = 4096
_LOG_HEADER, _FRAME_HEADER = 32, 24
_PAUSE_SECONDS = 0.005


def is_log_long(path: Path) -> bool:
    return _log_of(path).stat().st_size > _LONG_LOG_BYTES


def scrub(path: Path, seconds: float, cut: bool) -> bool:
    """Restart the write-ahead log, and with `cut` truncate it. Writers wait meanwhile.

    True if no old page is left. False if that takes longer than `seconds`, because of a reader or
    of the whole file's check.
    """
    deadline, pause = time.monotonic() + seconds, 0.0
    connect = partial(sqlite3.connect, path, timeout=120, isolation_level=None)
    with FileIO(_log_of(path), "r+") as log, closing(connect()) as own, closing(connect()) as other:
        fcntl.flock(log, fcntl.LOCK_EX)  # SQLite itself locks nothing in this file.
        own.execute(f"PRAGMA journal_size_limit = {0 if cut else _LONG_LOG_BYTES}")
        while True:
            own.execute("BEGIN IMMEDIATE")
            while not _checkpoint(other):
                if time.monotonic() > deadline:
                    return False
                time.sleep(_PAUSE_SECONDS)
            salt, unchecked = _salt(log), _zero_gaps(own, DatabaseFile.at(path), log)
            time.sleep(pause)  # For the readers that still use the log. New ones do not.
            with closing(other.execute("SELECT 1 FROM sqlite_master")):
                # This open read keeps any checkpoint out while the write lock is let go. Only a
                # transaction that begins after the checkpoint can start it over.
                own.execute("ROLLBACK")
                started_over = _leave_mark(own, log, salt, unchecked)
            if not started_over:
                pause = 2 * pause + _PAUSE_SECONDS
            elif unchecked is None:
                return True
            if time.monotonic() > deadline:
                return False


def _log_of(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")


def _salt(log: FileIO) -> bytes:
    """The log header's salt, which changes at each restart and identifies the current frames."""
    return os.pread(log.fileno(), 8, 16)


def _checkpoint(connection: sqlite3.Connection) -> bool:
    """Copy the log into the main file. False if a reader kept some frames from being copied."""
    [(busy, frames, moved)] = connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
    return not busy and moved == frames


def _zero_gaps(connection: sqlite3.Connection, file: DatabaseFile, log: FileIO) -> int | None:
    """Zero the gaps of the log's pages and of some unchecked ones. Return the next unchecked."""
    state = connection.execute("SELECT mark, unchecked FROM scrubs").fetchall()
    mark, unchecked = state[0] if state else (None, None)
    dirty, marked = _read_log(file, log, mark)
    first: int | None = unchecked if marked else 1
    if first:
        dirty.update((first + file.dirty_gaps(file.read(first, _SLICE_PAGES))[:, 0]).tolist())
    file.zero_gaps(sorted(dirty))
    return first + _SLICE_PAGES if first and first + _SLICE_PAGES <= file.page_count else None


def _read_log(file: DatabaseFile, log: FileIO, mark: bytes | None) -> tuple[set[int], bool]:
    """The pages that had something in their gap, and whether any holds the mark."""
    size, salt = _FRAME_HEADER + file.page_bytes, np.frombuffer(_salt(log), np.uint8)
    dirty, marked = set[int](), False
    log.seek(_LOG_HEADER)
    while len(content := log.read(256 * size)) >= size:
        frames = np.frombuffer(content, np.uint8, len(content) // size * size).reshape(-1, size)
        frames = frames[(frames[:, 8:16] == salt).all(axis=1)]
        if not len(frames):
            break
        marked = marked or bool(mark and mark in frames.tobytes())
        rows = file.dirty_gaps(frames[:, _FRAME_HEADER:])[:, 0]
        dirty.update(frames[rows, :4].view(">u4").ravel().tolist())
    return dirty, marked


def _leave_mark(
    connection: sqlite3.Connection, log: FileIO, salt: bytes, unchecked: int | None
) -> bool:
    """Write a new mark, which empties all connections' caches. True if that restarted the log."""
    connection.execute("BEGIN IMMEDIATE")
    first = _salt(log) == salt
    connection.execute("DELETE FROM scrubs")
    connection.execute("INSERT INTO scrubs VALUES (?, ?)", (secrets.token_bytes(16), unchecked))
    connection.execute("COMMIT")
    return first and _salt(log) != salt
