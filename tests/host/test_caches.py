import os
import stat
import tempfile

import pytest

from reidserve.host.caches import built_once


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / "reidserve"


def number(built, version=b"1", name="number"):
    """What the cache gives, where building would give `built`."""

    def read(source):
        return int(source if isinstance(source, bytes) else source.read_bytes())

    return built_once(name, [version], lambda: b"%d" % built, read)


def test_a_file_is_built_once_for_its_inputs_and_replaces_only_its_own_older_one(folder):
    assert [number(7, name="other-number"), number(1), number(2)] == [7, 1, 1]
    assert [number(3, b"2"), number(8, name="other-number")] == [3, 7]
    assert [stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()] == [0o600] * 2
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_damaged_file_is_built_again(folder):
    number(1)
    next(folder.iterdir()).write_bytes(b"")
    assert [number(2), number(3)] == [2, 2]


def test_a_full_disk_costs_only_time_and_leaves_nothing(folder, monkeypatch, caplog):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert [number(1), number(2)] == [1, 2]
    assert not list(folder.iterdir())
    assert "number is not cached" in caplog.text


def test_a_folder_that_others_could_write_to_is_not_read(folder):
    number(1)
    folder.chmod(0o777)
    assert [number(2), number(3)] == [2, 2]
