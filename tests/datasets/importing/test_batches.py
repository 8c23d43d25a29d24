import subprocess
import sys

import pytest

from reidserve.datasets.importing.batches import Tally, list_import, load_batches
from reidserve.datasets.importing.options import ImportOptions
from reidserve.datasets.importing.sources import File, open_path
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
        ({"labels.ods": b""}, "Save it as .xlsx"),
        ({"a.csv": b"file\nelsewhere/2.png"}, "elsewhere/2.png: named on line 2"),
        ({"a.csv": b"", "b.csv": b""}, "Both 'a.csv' and 'b.csv'"),
        ({"a.csv": b"file\n1.png"}, "may be 'A/x/1.png' or 'B/x/1.png'"),
        ({"a.csv": b"file,identity\nA/x/1.png,A\nA/x/1.png,B"}, "Line 3 .* other labels"),
    ],
)
def test_ambiguity_is_refused_until_an_option_settles_it(sheets, cause):
    files = held({"A/x/1.png": b"", "B/x/1.png": b""} | sheets)
    with pytest.raises(BadDatasetError, match=cause):
        list_import(files)
    assert list(identities(list_import(files, ImportOptions(labels="paths"))).values()) == [
        "x",
        "x",
    ]
    assert list(identities(list_import(files, ImportOptions(labels="none"))).values()) == [
        None,
        None,
    ]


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
    code = "import sys, reidserve.datasets.importing.batches; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "torch", "sqlalchemy", "fastapi"} & set(loaded)


@pytest.mark.parametrize(
    "address", ["/data/upload/1/0a1b2c3d-a 1.jpg", "/data/local-files/?d=images/a%201.jpg"]
)
def test_label_studios_addresses_find_their_files(address):
    sheet = f"annotation_id,choice,image\n1,Ada,{address}".encode()
    [record] = list_import(held({"images/a 1.jpg": b"", "project-1.csv": sheet})).records
    assert (record.path, record.filename) == ("images/a 1.jpg", "a 1.jpg")
    assert record.labels.identity == "Ada"


def test_a_repeated_row_is_listed_and_nobody_is_twice_in_a_frame():
    listing = list_import(held({"a.png": b"", "a.csv": b"file,l\na.png,1\na.png,2"}))
    assert "named again on line 3" in listing.skipped[0].reason
    sheet = b"file,label,x,y,w,h\na.png,0,1,1,20,40\na.png,0,50,1,20,40"
    with pytest.raises(BadDatasetError, match="head it 'class'"):
        list_import(held({"a.png": b"", "a.csv": sheet}))


def test_linked_folders_are_followed_or_listed(tmp_path):
    for folder in ("crops/Ada", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "1.png").touch()
    links = {"Ben": "../elsewhere", "A": "Ada", "Ada/up": "..", "gone": "absent", "loop": "loop"}
    for name, target in links.items():
        (tmp_path / "crops" / name).symlink_to(target)
    with open_path(tmp_path / "crops") as files:
        listing = list_import(files)
    assert identities(listing) == {"Ada/1.png": "Ada", "Ben/1.png": "Ben"}
    assert {each.path for each in listing.skipped} == links.keys() - {"Ben"}
