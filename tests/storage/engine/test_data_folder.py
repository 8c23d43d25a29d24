"""Who can read the data folder, and where SQLite may run."""

import fcntl
import os
import sqlite3
import stat
from contextlib import closing

import pytest

from reidserve.errors import ReidError
from reidserve.storage.audit.audit import Event
from reidserve.storage.audit.audit_spool import AuditSpool
from reidserve.storage.engine import data_folder, wipes
from reidserve.storage.engine.database import Database
from reidserve.storage.tables import audit_entries, now

EVENT = Event("search", "owner", None, None, {}, now())


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def open_to_others(folder):
    everything = (folder, *folder.rglob("*"))
    return {each.name for each in everything if stat.S_IMODE(each.stat().st_mode) & 0o077}


def migrate(folder):
    with closing(Database(f"sqlite:///{folder / 'reid.db'}")) as database:
        database.migrate()


def test_new_files_are_private(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'reid.db'}")) as database:
        database.migrate()
        with (
            database.writing() as connection,
            closing(AuditSpool(database, tmp_path / "audit")) as spool,
        ):
            wipes.request(connection)
            spool.note(EVENT)
            assert len(list(tmp_path.rglob("*"))) == 5
            assert open_to_others(tmp_path) == set()


def test_existing_files_become_private_and_other_peoples_are_left(tmp_path):
    folder = tmp_path / "data"
    for name in ("reid.db", "reid.db-wal", "indexes/1-generic-1.vectors", "audit/a", "notes.txt"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    data_folder.make_private(folder)
    assert open_to_others(folder) == {"data", "notes.txt"}
    (folder / "notes.txt").unlink()
    data_folder.make_private(folder)
    assert open_to_others(folder) == set()


def test_an_old_sqlite_is_refused_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(ReidError, match=r"SQLite 3\.34\.1.* needs 3\.35 .*PostgreSQL"):
        migrate(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_database_in_a_missing_folder_is_refused_with_the_setting_to_check(tmp_path):
    with pytest.raises(ReidError, match=r"folder is missing.*REID_DATABASE_URL"):
        migrate(tmp_path / "absent")


def test_sqlite_on_nfs_is_refused(tmp_path, monkeypatch):
    device, mounts = tmp_path.stat().st_dev, tmp_path / "mountinfo"
    mounts.write_text(
        "21 1 999:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
        f"40 21 {os.major(device)}:{os.minor(device)} / /my\\040data rw - nfs4 nas:/data rw\n"
    )
    monkeypatch.setattr(data_folder, "_MOUNTS", mounts)
    with pytest.raises(ReidError, match=r"network file system \(nfs4\).*PostgreSQL"):
        migrate(tmp_path)


def test_the_audit_spool_locks_as_nfs_requires(database, tmp_path, monkeypatch):
    """There `flock` is `lockf`, whose exclusive lock needs a file that is open for writing."""
    monkeypatch.setattr(fcntl, "flock", fcntl.lockf)
    spool = AuditSpool(database, tmp_path / "audit")
    spool.note(EVENT)
    spool.close()
    spool.flush()
    with database.reading() as connection:
        assert len(connection.execute(audit_entries.select()).all()) == 1
