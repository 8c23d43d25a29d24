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
        ("Zoë/0123003.png", "one folder per person", "Zoë", None, None),
    ],
)
def test_reads_labels_from_paths(path, layout, identity, camera, subset):
    listing = list_images([path])
    (record,) = listing.records
    assert listing.layout == layout
    assert (record.identity, record.camera, record.subset) == (identity, camera, subset)


def test_clutter_and_junk_are_skipped_and_reported():
    clutter = ["a/Thumbs.db", "__MACOSX/a/._1.png", "a/.hidden.png", "-1/1.png", "loose.png"]
    listing = list_images(["a/1.png", *clutter])
    assert [record.path for record in listing.records] == ["a/1.png"]
    assert sorted(line.split(":")[0] for line in listing.skipped) == sorted(clutter)


def test_an_unknown_layout_names_the_known_ones():
    with pytest.raises(BadDatasetError, match="one folder per person"):
        list_images(["a.png", "b.png"])
