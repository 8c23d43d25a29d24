import pytest

from reidserve.video import mot
from reidserve.video.mot import BadTracksError, read_mot

PLAIN = "1,7,10.5,20,30,80\n2,7,12,20,30,80\n"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode(),
        PLAIN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace(",", " ").encode(),
        PLAIN.replace(",", ";").replace(".", ",").encode(),
        PLAIN.replace("\n", ",0.83,-1,-1,-1\n").encode(),
        (PLAIN * 2).encode(),
        b"# Written by a tracker\n2.0e+00,7,12,20,30,80\n1,7,10.5,20,30,80",
        b"Track ID,Frame,x,y,w,h\n7,1,10.5,20,30,80\n7,2,12,20,30,80",
        (PLAIN.replace("\n", ",1,1,1\n") + "1,8,0,0,50,50,0,1,1\n1,9,0,0,50,50,1,3,1").encode(),
    ],
)
def test_files_as_trackers_and_spreadsheets_write_them_give_the_same_boxes(data):
    tracks = read_mot(data)
    assert (tracks.frames.tolist(), tracks.ids.tolist(), tracks.warnings) == ([1, 2], [7, 7], [])
    assert tracks.boxes.tolist() == [[10.5, 20, 40.5, 100], [12, 20, 42, 100]]


def test_frames_counted_from_zero_are_moved_with_a_warning():
    tracks = read_mot(b"0,7,10,20,30,80\n1,7,10,20,30,80")
    assert tracks.frames.tolist() == [1, 2]
    assert "frame 0" in tracks.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no boxes"),
        (PLAIN + "3,7,12,20", "Line 3"),
        ('3,7,"1,200",20,30,80', "Line 1"),
        ("1;7;10,5;20;30;80\n2;7;1.200;20;30;80", "line 2.* commas and with points"),
        (PLAIN + "3,7,nan,20,30,80", "line 3 .* out of range"),
        (PLAIN + "3.5,7,12,20,30,80", "line 3 .* frame is not a whole"),
        (PLAIN + "3,7,12,20,-30,80", "line 3 .* negative"),
        (PLAIN + "2,7,90,20,30,80", "line 3 .* another box in the same frame"),
        ("frame,id,x1,y1,x2,y2\n" + PLAIN, "header without the width"),
        ("1,7,0.1,0.2,0.1,0.4", "shares of the frame"),
        ("1,-1,10,20,30,80", "detections and no tracks"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(BadTracksError, match=cause):
        read_mot(text.encode())


def test_too_many_lines_are_refused(monkeypatch):
    monkeypatch.setattr(mot, "MAX_BOXES", 2)
    with pytest.raises(BadTracksError, match="over 2 lines"):
        read_mot((PLAIN * 2).encode())
