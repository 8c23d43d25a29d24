import pytest

from reidserve.errors import BadImageError
from reidserve.imaging.boxes import Box, parse_box


@pytest.mark.parametrize(
    "text", ["[20, 30, 68, 158]", "20,30,68,158", " (20, 30, 68, 158) ", "[ 20.  30.  68. 158.]"]
)
def test_a_box_is_read_with_or_without_brackets(text):
    assert parse_box(text) == (20, 30, 68, 158)


@pytest.mark.parametrize("text", ["1,2,3", "1,2,3,4,5", "1,,2,3,4", "1,2,3,nan", "1,5 2,5 3 4"])
def test_anything_but_four_numbers_is_refused(text):
    with pytest.raises(ValueError, match="four numbers"):
        parse_box(text)


@pytest.mark.parametrize(
    "box",
    [
        Box((20, 30, 68, 158)),
        Box((20, 30, 48, 128), "xywh"),
        Box((44, 94, 48, 128), "cxcywh"),
        Box((0.033333, 0.1, 0.113333, 0.526667), "xyxyn"),
        Box((0.033333, 0.1, 0.08, 0.426667), "xywhn"),
        Box((0.073333, 0.313333, 0.08, 0.426667), "cxcywhn"),
    ],
)
def test_every_format_gives_the_same_pixels(box):
    assert box.edges(600, 300) == (20, 30, 68, 158)


@pytest.mark.parametrize(
    ("box", "hint"),
    [
        (Box((400, 200, 48, 128)), "x, y, width, height, give box_format=xywh "),
        (Box((0.1, 0.1, 0.5, 0.9)), "box_format=xyxyn"),
        (Box((20, 30, 48, 128), "xywhn"), r"box_format=xywh\."),
    ],
)
def test_a_box_in_another_format_gets_a_hint(box, hint):
    with pytest.raises(BadImageError, match=hint):
        box.edges(600, 300)
