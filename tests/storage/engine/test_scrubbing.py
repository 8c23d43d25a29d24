"""Deleted rows leave no copy in SQLite's files, and the other rows come to no harm."""

import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.storage.engine import page_gaps, scrubbing, wipes
from reidserve.storage.galleries import galleries, images
from reidserve.storage.galleries.images import NewImage
from reidserve.storage.models import models

pytestmark = pytest.mark.only_on("sqlite")

_TOKENS = """
import pathlib, re, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    print(*map(bytes.decode, set(re.findall(rb"<[0-9a-f]{12}>", path.read_bytes()))))
"""


@pytest.fixture
def gallery(database):
    with database.writing() as connection:
        models.add(connection, "plain", {})
        made = galleries.create(connection, "lobby", "plain")
        wipes.request(connection)
    assert wipes.run_pending(database, 60)
    return made


def tokens_in(folder):
    """Another process reads them, since closing a database's file would drop this one's locks."""
    return set(subprocess.check_output([sys.executable, "-c", _TOKENS, folder], text=True).split())


def churn(database, gallery, seed=0, count=3000):
    """Add images whose every field holds their token, delete most, and return who went."""
    chance = random.Random(seed)
    new = []
    for _ in range(count):
        token = f"<{chance.getrandbits(48):012x}>"
        text = token * chance.randint(1, 8)
        labels = ImageLabels(identity=text, external_id=text, upload_key=text, metadata={"a": text})
        new.append(NewImage(token, "image/png", text.encode() * chance.choice([1, 5, 90]), labels))
    with database.writing() as connection:
        ids = images.add(connection, galleries.revise(connection, gallery.id), new)
    doomed = chance.sample(ids, count * 2 // 3)
    for start in range(0, len(doomed), 100):
        with database.writing() as connection:
            some = images.by_ids(connection, doomed[start : start + 100]).values()
            images.delete(connection, galleries.revise(connection, gallery.id), *some)
    stored = dict(zip(ids, new, strict=True))
    gone = {stored.pop(image_id).filename for image_id in doomed}
    return gone, {image_id: image.content for image_id, image in stored.items()}


def assert_whole(database, kept):
    with database.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        assert images.contents(connection, list(kept)) == kept


@pytest.mark.parametrize("zeroing", [True, False])
def test_deleted_rows_survive_unless_gaps_are_zeroed(
    database, gallery, tmp_path, monkeypatch, zeroing
):
    if not zeroing:
        monkeypatch.setattr(page_gaps.DatabaseFile, "zero_gaps", lambda *_: None)
    gone, kept = churn(database, gallery)
    assert wipes.run_pending(database, 60)
    assert gone.isdisjoint(tokens_in(tmp_path)) == zeroing
    assert_whole(database, kept)


def test_the_whole_file_is_checked_only_after_another_program_has_emptied_the_log(
    database, gallery, tmp_path, monkeypatch
):
    monkeypatch.setattr(scrubbing, "_SLICE_PAGES", 50)
    gone, kept = churn(database, gallery)
    with closing(sqlite3.connect(tmp_path / "reid.db")) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert not wipes.run_pending(database, 0)
    assert wipes.run_pending(database, 60)
    assert gone.isdisjoint(tokens_in(tmp_path))
    assert_whole(database, kept)
    churn(database, gallery, seed=1, count=3)
    assert wipes.run_pending(database, 0)


def test_scrubbing_beside_writers_harms_nothing(database, gallery, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(churn, database, gallery, seed, 1000) for seed in range(3)]
        while not all(writer.done() for writer in writers):
            wipes.run_pending(database, 0.05)
    assert wipes.run_pending(database, 60)
    for gone, kept in (writer.result() for writer in writers):
        assert gone.isdisjoint(tokens_in(tmp_path))
        assert_whole(database, kept)


def test_the_log_is_kept_short_without_deletions(database, gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(scrubbing, "_LONG_LOG_BYTES", 2**16)
    with database.writing() as connection:
        images.add(connection, gallery, [NewImage("a", "image/png", bytes(2**20), ImageLabels())])
    wipes.run_pending(database, 60)
    assert (tmp_path / "reid.db-wal").stat().st_size <= 2**16
