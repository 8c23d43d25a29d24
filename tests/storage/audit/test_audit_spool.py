"""A noted event is stored once, through crashes and a full disk, or else counted as lost."""

import subprocess
import sys
from contextlib import closing
from io import FileIO
from pathlib import Path

import pytest

from reidserve.storage.audit import audit, audit_spool
from reidserve.storage.audit.audit_spool import AuditSpool
from reidserve.storage.paging import PageRequest
from reidserve.storage.tables import now

_KILLED = """
import os, pathlib, sys
from reidserve.storage.audit.audit_spool import AuditSpool, Event, now
spool = AuditSpool(None, pathlib.Path(sys.argv[1]))
spool.note(Event("search", "1", "lobby", "killed", {}, now()))
os.kill(os.getpid(), 9)
"""


@pytest.fixture
def spool(database, tmp_path):
    with closing(AuditSpool(database, tmp_path / "audit")) as opened:
        yield opened


def note(spool, request_ids):
    for request_id in request_ids:
        spool.note(audit.Event("search", "1", "lobby", request_id, {}, now()))


def stored(database):
    with database.reading() as connection:
        entries = audit.page(connection, PageRequest(), audit.AuditFilters()).items
    return [entry.request_id or entry.details for entry in entries]


def test_what_a_killed_process_noted_is_stored_by_another(database, spool, tmp_path):
    subprocess.run([sys.executable, "-c", _KILLED, tmp_path / "audit"])
    spool.flush()
    assert stored(database) == ["killed"]
    assert list((tmp_path / "audit").iterdir()) == []


def test_a_file_that_the_first_release_left_is_stored(database, spool, tmp_path):
    (tmp_path / "audit").mkdir()
    (tmp_path / "audit" / "20260101120000000000-0a.jsonl").write_text(
        '\n{"action":"search","actor":"1","gallery":"lobby","request_id":"old","details":{},'
        '"created_at":"2026-01-01T12:00:00Z"}'
    )
    spool.flush()
    assert stored(database) == ["old"]


def test_a_flush_that_is_cut_short_stores_nothing_twice(database, spool, monkeypatch):
    monkeypatch.setattr(audit_spool, "_BATCH", 2)
    note(spool, "abc")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", lambda _: sys.exit())
        with pytest.raises(SystemExit):
            spool.flush()
    note(spool, "d")
    spool.flush()
    assert stored(database) == list("abcd")


def test_a_file_that_is_being_written_is_left_to_its_process(database, spool, tmp_path):
    note(spool, "a")
    AuditSpool(database, tmp_path / "audit").flush()
    note(spool, "b")
    spool.flush()
    assert stored(database) == list("ab")


def test_on_a_full_disk_events_wait_in_memory_and_the_excess_is_counted(
    database, spool, monkeypatch
):
    class Filling(FileIO):
        def write(self, line):
            return super().write(line if b'"a"' in line or b'"f"' in line else line[:20])

    monkeypatch.setattr(audit_spool, "FileIO", Filling)
    monkeypatch.setattr(audit_spool, "_MAX_IN_MEMORY", 2)
    note(spool, "abcdef")
    spool.flush()
    spool.flush()
    assert stored(database) == [*"afbc", {"count": 2}]
