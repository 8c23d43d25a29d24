from datetime import UTC, datetime
from pathlib import Path

import pytest

from reidserve.datasets.importing.video_listing import holds_only_videos, list_videos
from reidserve.errors import BadDatasetError

DOOR, HALL = Path("site/door/20260331_140000.MP4"), Path("site/hall/20260331_150000.mkv")
SITE = [Path("site")]


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in (DOOR, HALL, Path("site/door/._20260331_140000.MP4"), Path("site/notes.txt")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def labels(*arguments, **options):
    found = list_videos(*arguments, **options)
    return [(each.path, each.camera, each.started_at) for each in found]


def at(hour):
    return datetime(2026, 3, 31, hour, tzinfo=UTC)


def test_a_folder_with_an_image_is_one_of_images():
    assert holds_only_videos(Path("site"))
    assert holds_only_videos(DOOR)
    assert not holds_only_videos(Path("crops.zip"))
    Path("site/door/ada.jpg").touch()
    assert not holds_only_videos(Path("site"))


def test_labels_come_from_values_or_from_a_pattern():
    expected = [(DOOR, "door", at(14)), (HALL, "hall", at(15))]
    assert labels(SITE, pattern="{camera}/{time}") == expected
    assert labels([DOOR, HALL], pattern="{camera}/{time}", time_format="%Y%m%d_%H%M%S") == expected
    assert labels(SITE, ["door", "hall"], ["2026-03-31T16:00+02:00", "20260331T15"]) == expected
    assert labels(SITE, ["yard"]) == [(DOOR, "yard", None), (HALL, "yard", None)]
    together = labels(SITE, starts=["2026-03-31T09:00"], pattern="{camera}/*")
    assert together == [(DOOR, "door", at(9)), (HALL, "hall", at(9))]


@pytest.mark.parametrize(
    ("paths", "options", "cause"),
    [
        (SITE, {"cameras": ["door"], "starts": ["2026-03-31T14:00"]}, "same time"),
        (SITE, {"cameras": ["a", "b", "c"]}, "given 3 times"),
        (SITE, {"tracks": [DOOR]}, "one MOT file for each"),
        (SITE, {"pattern": "{identity}/*"}, "no fields but"),
        (SITE, {"pattern": "door/{time}"}, "hall/20260331_150000.mkv"),
        ([DOOR], {"starts": ["31/03/2026"]}, "year first"),
        ([DOOR], {"tracks": [Path("absent.txt")]}, "no file absent.txt"),
        ([Path("absent.mp4")], {}, "no file absent.mp4"),
    ],
)
def test_what_is_ambiguous_or_missing_is_refused(paths, options, cause):
    with pytest.raises(BadDatasetError, match=cause):
        list_videos(paths, **options)
