import subprocess
import sys

import pytest

from reidserve.datasets.importing import Tally, list_import, load_batches
from reidserve.datasets.sources import File
from reidserve.errors import BadDatasetError


def held(contents):
    return {path: File(len(data), lambda data=data: data) for path, data in contents.items()}


def identities(listing):
    return {record.path: record.labels.identity for record in listing.records}


def test_a_sheet_finds_its_files_and_accounts_for_the_rest():
    sheet = b"file,identity\na/1.png,A\nC:\\crops\\top\\b\\1.PNG,B\n2.png,C\n3.png,-1\ngone.png,D"
    paths = ["top/a/1.png", "top/b/1.png", "top/c/2.png", "top/3.png", "top/4.png"]
    listing = list_import(held(dict.fromkeys(paths, b"") | {"top/people.csv": sheet}))
    assert identities(listing) == dict(zip(paths, "ABC", strict=False))
    assert [each.path for each in listing.skipped] == ["top/3.png", "gone.png", "top/4.png"]


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({}, "a person's or a camera's"),
        ({"a.csv": b"", "b.csv": b""}, "Both 'a.csv' and 'b.csv'"),
        ({"a.csv": b"file\n1.png"}, "may be 'A/x/1.png' or 'B/x/1.png'"),
        ({"a.csv": b"file,identity\nA/x/1.png,A\nA/x/1.png,B"}, "Line 3 .* other labels"),
    ],
)
def test_ambiguity_is_refused_until_an_option_settles_it(sheets, cause):
    files = held({"A/x/1.png": b"", "B/x/1.png": b""} | sheets)
    with pytest.raises(BadDatasetError, match=cause):
        list_import(files)
    assert list(identities(list_import(files, "paths")).values()) == ["x", "x"]
    assert list(identities(list_import(files, "none")).values()) == [None, None]


def test_keys_follow_name_and_content_and_copies_and_large_files_are_skipped():
    def load(contents):
        files = held(contents)
        tally = Tally(list_import(files))
        batches = load_batches(files, tally, max_image_bytes=3, count=1)
        return [each.record.labels.upload_key for [each] in batches], tally.summary().skipped

    keys, skipped = load({"A/1.png": b"a", "B/1.png": b"b", "C/1.png": b"a", "D/1.png": b"long"})
    assert len(set(keys)) == 2
    assert [each.path for each in skipped] == ["C/1.png", "D/1.png"]
    assert load({"top/renamed/1.png": b"a"})[0] == keys[:1]


def test_a_client_can_read_an_import_without_heavy_libraries():
    code = "import sys, reidserve.datasets.importing; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "torch", "sqlalchemy", "fastapi"} & set(loaded)
