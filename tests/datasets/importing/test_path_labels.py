import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reidserve.datasets.importing.options import ImportOptions
from reidserve.datasets.importing.path_labels import list_images
from reidserve.errors import BadDatasetError

FOLDERS = "one folder per person"


def read(paths, **options):
    """Each image's identity, camera and track, in the order of `paths`."""
    found = {
        each.path: each.labels for each in list_images(paths, ImportOptions(**options)).records
    }
    return [(x.identity, x.camera, x.track_id) for path in paths if (x := found.get(path))]


def people(folders, **options):
    paths = [f"{folder}/1.png" for folder in folders.split(",")]
    return [identity for identity, _, _ in read(paths, **options)]


@pytest.mark.parametrize(
    ("path", "layout", "labels"),
    [
        ("VIPeR/cam_b/000_90.bmp", "VIPeR", ("000", "b", None)),
        ("cam_a/img_0012.png", "PRID450s", ("0012", "a", None)),
        ("CUHK01/campus/0123002.png", "CUHK01", ("0123", "a", None)),
        ("m/query/0002_c12s1_000451_03.jpg.jpg", "Market-1501", ("0002", "12", None)),
        ("bounding_box_test/0000_c1s1_000151_01.jpg", "Market-1501", (None, "1", None)),
        ("bounding_box_default/1_c2s1_000001_00.jpg", "Market-1501", ("1", "2", None)),
        ("bounding_box_train/0001_c2_f0046182.jpg", "Market-1501", ("0001", "2", None)),
        ("0002_c12s1_000451_03.jpg", "Market-1501", ("0002", "12", None)),
        ("single_shot/cam_a/person_0001.png", "PRID2011", ("0001", "a", None)),
        ("single_shot/cam_a/person_0201.png", "PRID2011", (None, "a", None)),
        ("multi_shot/cam_b/person_0200/0001.png", "PRID2011", ("person_0200", "b", "0200")),
        ("cam2/person001/cam2_person001_00317.png", "iLIDS-VID", ("person001", "2", "001")),
        ("bbox_test/0002/0002C1T0001F001.jpg", "MARS", ("0002", "1", "0002C1T0001")),
        ("bbox_test/0000/0000C3T0002F001.jpg", "MARS", (None, "3", "0000C3T0002")),
        ("test/0000/0000_000_02_0303noon_0004_0.jpg", "MSMT17", ("test-0000", "02", None)),
        ("people/Zoë/1.PNG", FOLDERS, ("Zoë", None, None)),
        ("Zoë/IMG_0001.HEIC", FOLDERS, ("Zoë", None, None)),
        ("Zoë/0002_c12s1_000451_03.jpg", FOLDERS, ("Zoë", "12", None)),
        ("Zoë/0123003.png", FOLDERS, ("Zoë", None, None)),
        ("loose.png", "unlabelled", (None, None, None)),
        ("20260331_c1_a.jpg", "unlabelled", (None, None, None)),
        ("cam_a/000123_1.jpg", "unlabelled", (None, None, None)),
        ("cam_a/IMG_0001.JPG", "unlabelled", (None, None, None)),
    ],
)
def test_reads_labels_from_paths(path, layout, labels):
    assert (list_images([path]).layout, read([path])) == (layout, [labels])


def test_market_1501_keeps_its_split_and_leaves_out_its_other_boxes():
    folders = ["bounding_box_test", "bounding_box_train", *["gt_bbox"] * 4, "query"]
    paths = [f"{folder}/000{n + 1}_c1s1_000151_01.jpg" for n, folder in enumerate(folders)]
    assert [each.subset for each in list_images(paths).records] == ["gallery", "train", "probe"]


def test_clutter_and_junk_are_skipped_and_reported():
    clutter = ["a/Thumbs.db", "__MACOSX/a/._1.png", "a/.hidden.png", "-1/1.png", "00-1/1.png"]
    clutter += ["a/@eaDir/1.png/SYNOPHOTO_THUMB_S.jpg", "$RECYCLE.BIN/S-1-5/1.png", "README"]
    listing = list_images(["a/1.png", *clutter])
    assert [record.path for record in listing.records] == ["a/1.png"]
    assert sorted(each.path for each in listing.skipped) == sorted(clutter)


def test_without_an_image_the_kinds_of_file_are_named():
    with pytest.raises(BadDatasetError, match=r"\.mp4, \.pdf"):
        list_images(["Ada/a.mp4", "b.pdf"])


@pytest.mark.parametrize(
    "folders",
    [
        "Ada,Ben,007,0000,20190412",
        "Cam,Cameron,Camara,Tracy,Dev,Val,Nan,Hall,May,Ada Day,C3",
        "person_0001,Person 2,person_a,PersonB,id3,woman1",
        "crops/staff/Ada,crops/visitors/Ben",
        "train/0001,test/0002",
    ],
)
def test_peoples_folders_are_people(folders):
    assert people(folders) == [folder.rpartition("/")[2] for folder in folders.split(",")]


@pytest.mark.parametrize(
    "folders",
    [
        "cam1,cam2",
        "Camera 01,warehouse-cam,CAM_B,NorthCam,ch02,10.0.0.12",
        "door,hall",
        "Front Door,north_entrance,lobby2",
        "runs/crops/person,runs/crops/backpack",
        "images_detected",
        "MOT17-02/img1",
        "New folder (2),DCIM/100CANON",
        "2026-03-31,31.03.2026,20260401,2026-04-01_14-05-00",
        "2026/03/30,2026/03/31",
        "track_1,track_2,tracklet0003",
        "train,val,test",
    ],
)
def test_folders_that_are_not_people_give_no_identity(folders):
    assert set(people(folders)) == {None}
    listing = list_images([f"{folder}/1.png" for folder in folders.split(",")])
    assert "pattern='{identity}/*'" in listing.notes[0]


def test_a_few_such_folders_among_people_are_unlabelled():
    folders = "top/Ada,top/Ben,top/unknown,top/Unsorted,top/misc,top/cam1,top"
    assert people(folders) == ["Ada", "Ben", *[None] * 5]


@pytest.mark.parametrize(
    ("folders", "pattern", "first"),
    [
        ("Ada/door,Ben/hall", "{identity}/{camera}/*", ("Ada", "door", None)),
        ("Ada/2026-03-31,Ben/2026-04-01", "{identity}/*/*", ("Ada", None, None)),
        (
            "cam1/Ada/track1,cam2/Ben/track2",
            "{camera}/{identity}/{track}/*",
            ("Ada", "cam1", "track1"),
        ),
        ("cam1/17,cam2/18", "{camera}/{track}/*", (None, "cam1", "17")),
        ("tracks/17,tracks/18", "{track}/*", (None, None, "17")),
        ("cam1/Ada,cam2/Ada", "{camera}/{identity}/*", ("Ada", "cam1", None)),
        ("train/0000,test/0000", "{identity}/{identity}/*", ("train-0000", None, None)),
        ("door,annex", "{camera}/*", (None, "door", None)),
        ("c1,c2", "{camera}/*", (None, "c1", None)),
        ("20260331,20260401", "{identity}/*", ("20260331", None, None)),
        ("kite,person,skis,tie", "{identity}/*", ("kite", None, None)),
    ],
)
def test_two_readings_are_refused_with_a_pattern_that_chooses(folders, pattern, first):
    with pytest.raises(BadDatasetError, match=re.escape(f"pattern='{pattern}'")):
        people(folders)
    assert read([f"{each}/1.png" for each in folders.split(",")], pattern=pattern)[0] == first


def test_numbered_crops_are_not_cuhk01_but_its_own_folder_is():
    for first in (1, 1001, 10_001):
        assert set(read([f"{first + n:07}.jpg" for n in range(7)])) == {(None, None, None)}
    assert read(["Ada/1.png", "0001001.jpg"])[0][0] == "Ada"
    whole = [f"000{person}00{shot}.png" for person in (1, 2) for shot in (1, 2, 3, 4)]
    assert read(whole)[3:5] == [("0001", "b", None), ("0002", "a", None)]


def test_files_names_never_override_peoples_folders():
    dated = [f"{name}/2026033{day}_c1_x.jpg" for name in ("Ada", "Ben") for day in (0, 1)]
    assert [labels[0] for labels in read(dated)] == ["Ada", "Ada", "Ben", "Ben"]
    strict = [f"{name}/000{n}_c1s1_000001_00.jpg" for name in ("Ada", "Ben") for n in (1, 2)]
    with pytest.raises(BadDatasetError, match="may be one person"):
        read(strict)
    assert [labels[0] for labels in read(strict[:2])] == ["0001", "0002"]


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (["cam_a/001_0.bmp", "cam_a/002_0.bmp", "Ada/1.png"], "2 of the 3 images"),
        (["bounding_box_train/1_c1_1.jpg", "bounding_box_test/1_c2_1.jpg"], "in both"),
    ],
)
def test_a_layout_that_fits_in_part_is_refused(paths, cause):
    with pytest.raises(BadDatasetError, match=cause):
        read(paths)


@pytest.mark.parametrize(
    ("pattern", "path", "labels"),
    [
        ("{camera}/{identity}/{track}/*", "top/door/Ada/7/1.png", ("Ada", "door", "7")),
        ("{identity}_#", "Ada_Lane_0003.jpg", ("Ada_Lane", None, None)),
        ("{identity}_c{camera}_*.jpg", "x/12_c3_f9_1.jpg", ("12", "3", None)),
        ("{identity}_c{camera:#}*", "7_c12s1_1_1.jpg", ("7", "12", None)),
        ("{identity:4}{camera:4}*", "000100020003.png", ("0001", "0002", None)),
        ("top\\{identity}\\**", "top/Ada/a/b/1.png", ("Ada", None, None)),
        ("{identity}/*", "unknown/1.png", (None, None, None)),
    ],
)
def test_a_pattern_says_where_the_labels_are(pattern, path, labels):
    assert read([path], pattern=pattern) == [labels]


def test_a_pattern_reads_times():
    options = ImportOptions(pattern="{camera}/{time}", time_format="%Y-%m-%d_%H-%M")
    [record] = list_images(["door/2026-03-31_14-05.jpg"], options).records
    assert record.labels.captured_at == datetime(2026, 3, 31, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{person}/*", "Its fields are"),
        ("*/*", "no field"),
        ("**/{identity}/**", "once"),
        ("{camera}/{identity}/*", "fits only 0 of the 1"),
        ("*a" * 100 + "b{identity}", "fits only"),
    ],
)
def test_a_wrong_pattern_is_refused(pattern, cause):
    with pytest.raises(BadDatasetError, match=cause):
        read([f"Ada/{'a' * 250}.png"], pattern=pattern)


@given(st.lists(st.sampled_from([*"{}*?#/.(\\a1", "{identity}", "{track:2}"]), min_size=1))
def test_any_pattern_is_applied_or_refused(pieces):
    try:
        labels = read(["a/a1.png"], pattern="".join(pieces)[:256])
    except BadDatasetError:
        return
    assert len(labels) == 1


def test_a_camera_that_is_too_long_to_store_skips_its_file():
    listing = list_images(["Ada/1.png", f"Ben/0002_c{'1' * 300}s1_1_1.png"])
    assert [record.path for record in listing.records] == ["Ada/1.png"]
    assert "256 characters" in listing.skipped[0].reason
