import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reidserve.video import frames
from reidserve.video.frames import BadVideoError, inspect_video, open_video
from tests.video.helpers import clip

STEADY = [
    *(f"h264.{container}" for container in ("mp4", "mov", "mkv", "avi")),
    "h265.mp4",
    "h265-10-bit.mkv",
    "mjpeg.avi",
    "mjpeg-index-first.mov",
    "fragmented.mp4",
    "live.mkv",
    "late-clock.mkv",
]
VARIABLE = ["variable-rate.mp4", "variable-rate.mkv"]


def read(data, start=None):
    """The positions, the number that each frame's grey stands for, and the warnings."""
    with open_video(io.BytesIO(data)) as video:
        seen = [(at, round(video.pixels()[30:, 30:].mean() / 5)) for at in video.positions(start)]
        return [at for at, _ in seen], [number for _, number in seen], video.warnings()


@pytest.mark.parametrize("name", STEADY)
def test_every_container_and_codec_gives_the_same_frames_and_times(name):
    positions, numbers, warnings = read(clip(name))
    assert [at.frame for at in positions] == numbers == list(range(1, 41))
    assert [at.seconds for at in positions] == pytest.approx(np.arange(40) / 10)
    assert not warnings


@pytest.mark.parametrize("name", VARIABLE)
def test_a_variable_rate_gives_real_times(name):
    positions, _, warnings = read(clip(name))
    assert [at.seconds for at in positions] == pytest.approx([*np.arange(20) / 10, *range(2, 22)])
    assert not warnings


@pytest.mark.parametrize("name", STEADY + VARIABLE)
@pytest.mark.parametrize("skipped", [3, 25, 39])
def test_reading_resumes_at_the_very_frame(name, skipped):
    positions, numbers, _ = read(clip(name))
    assert read(clip(name), positions[skipped]) == (positions[skipped:], numbers[skipped:], [])


@pytest.mark.parametrize(
    ("name", "size", "red_corner"),
    [
        ("h264.mp4", (48, 64), (4, 4)),
        ("turned-90.mp4", (64, 48), (-4, 4)),
        ("turned-180.mp4", (48, 64), (-4, -4)),
        ("turned-270.mp4", (64, 48), (4, -4)),
    ],
)
def test_frames_are_upright_and_in_rgb(name, size, red_corner):
    with open_video(io.BytesIO(clip(name))) as video:
        pixels = video.pixels()
    assert pixels.shape[:2] == (video.info.height, video.info.width) == size
    assert pixels[red_corner].tolist() == pytest.approx([255, 0, 0], abs=20)


def test_the_header_gives_the_length_and_the_shape_of_a_pixel():
    assert inspect_video(io.BytesIO(clip("wide-pixels.mp4"))) == frames.VideoInfo(64, 48, 4, 40, 2)


@pytest.mark.parametrize(
    "name", ["h264.mkv", "live.mkv", "fragmented.mp4", "mjpeg.avi", "mjpeg-index-first.mov"]
)
def test_a_cut_off_file_gives_what_it_holds_and_says_where_it_ends(name):
    data = clip(name)
    positions, numbers, [warning] = read(data[: len(data) * 3 // 4])
    assert 10 <= len(positions) < 40
    assert numbers[:10] == list(range(1, 11))
    assert f"cut off: it ends at 0:0{int(positions[-1].seconds)} (frame {len(numbers)})" in warning


def test_reading_goes_on_after_a_damaged_frame():
    parts = clip("mjpeg.avi").split(b"\xff\xd8")
    parts[10] = bytes(200) + parts[10][200:]
    positions, numbers, [warning] = read(b"\xff\xd8".join(parts))
    assert (numbers[-1], positions[-1].seconds) == (40, pytest.approx(3.9))
    assert "damaged" in warning


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Sign in</html>", "not an MP4, MOV, MKV or AVI"),
        (clip("h264.mp4")[:800], "lacks its index"),
        (clip("h264.mkv")[:200], "cut off before its first whole frame"),
        (clip("sound.mp4"), "sound only"),
        (clip("three-days.mkv"), "limit is 48 hours"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(BadVideoError, match=cause):
        inspect_video(io.BytesIO(data))


def test_frames_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(frames, "MAX_PIXELS", 64 * 48 - 1)
    with pytest.raises(BadVideoError, match="64×48, and the limit"):
        inspect_video(io.BytesIO(clip("h264.mp4")))


def test_a_file_that_states_no_length_is_read_up_to_the_limit(monkeypatch):
    monkeypatch.setattr(frames, "MAX_HOURS", 2.05 / 3600)
    positions, _, [warning] = read(clip("live.mkv"))
    assert positions[-1] == (21, 2)
    assert "read up to 0:02 (frame 21)" in warning


def test_a_failing_disk_is_not_taken_for_the_end_of_the_file():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if size > 100 and self.tell() > 0:
                raise OSError("Input/output error")
            return super().read(size)

    with pytest.raises(OSError, match="Input/output"), open_video(Failing(clip("mjpeg.avi"))) as v:
        list(v.positions())


@given(st.sampled_from(STEADY), st.randoms(), st.integers(1, 30))
def test_any_damage_gives_frames_in_order_or_a_refusal(name, random, count):
    data = bytearray(clip(name))
    for _ in range(count):
        data[random.randrange(len(data))] = random.randrange(256)
    try:
        positions, _, _ = read(data)
    except BadVideoError:
        return
    assert (np.diff(positions, axis=0) > 0).all()
