import pytest

from reidserve.datasets.layouts import list_images
from reidserve.errors import BadDatasetError


@pytest.mark.parametrize(
    ("path", "layout", "identity", "camera", "subset"),
    [
        ("VIPeR/cam_b/007_90.bmp", "VIPeR", "007", "b", None),
        ("cam_a/img_0012.png", "PRID450s", "0012", "a", None),
        ("CUHK01/campus/0123002.png", "CUHK01", "0123", "a", None),
        ("0123003.png", "CUHK01", "0123", "b", None),
        ("m/query/0002_c12s1_000451_03.jpg", "Market-1501", "0002", "12", "probe"),
        ("bounding_box_test/0000_c1s1_000151_01.jpg", "Market-1501", None, "1", "gallery"),
        ("people/Zoë/1.PNG", "one folder per person", "Zoë", None, None),
        ("Zoë/0002_c12s1_000451_03.jpg", "one folder per person", "Zoë", "12", None),
        ("0002_c12s1_000451_03.jpg", "one folder per person", "0002", "12", None),
        ("loose.png", "one folder per person", None, None, None),
        ("Zoë/0123003.png", "one folder per person", "Zoë", None, None),
    ],
)
def test_reads_labels_from_paths(path, layout, identity, camera, subset):
    listing = list_images([path])
    (record,) = listing.records
    assert listing.layout == layout
    assert (record.labels.identity, record.labels.camera, record.subset) == (
        identity,
        camera,
        subset,
    )


def test_clutter_and_junk_are_skipped_and_reported():
    clutter = ["a/Thumbs.db", "__MACOSX/a/._1.png", "a/.hidden.png", "-1/1.png"]
    listing = list_images(["a/1.png", *clutter])
    assert [record.path for record in listing.records] == ["a/1.png"]
    assert sorted(each.path for each in listing.skipped) == sorted(clutter)


def test_an_unknown_layout_names_the_known_ones():
    with pytest.raises(BadDatasetError, match="one folder per person"):
        list_images(["a.txt", "b.pdf"])


def test_a_folder_of_market_names_is_not_one_person():
    listing = list_images(["crops/0002_c1s1_1_1.jpg", "crops/0007_c2s1_1_1.jpg"])
    assert [record.labels.identity for record in listing.records] == ["0002", "0007"]


def test_a_camera_that_is_too_long_to_store_skips_its_file():
    listing = list_images(["Ada/1.png", f"Ben/0002_c{'1' * 300}_1.png"])
    assert [record.path for record in listing.records] == ["Ada/1.png"]
    assert "256 characters" in listing.skipped[0].reason
