import io
import tracemalloc
from itertools import chain, repeat

import cv2
import numpy as np
import pytest

from reidserve.video import footage
from reidserve.video.crops import MOST_CROPS
from reidserve.video.detection import overlaps
from reidserve.video.footage import scan
from reidserve.video.frames import open_video
from reidserve.video.mot import read_mot
from reidserve.video.sampling import samples
from tests.drawn_video import Walk, drawn_frames, find_drawn, write_frames, write_video
from tests.video.helpers import clip

ONE_BY_ONE = [Walk(person, 6 * person, 6 * person + 4) for person in range(6)]


class Counting:
    confident = find_drawn.confident

    def __init__(self):
        self.shapes = []

    def __call__(self, frame, *arguments):
        self.shapes.append(frame.shape[:2])
        return find_drawn(frame)


@pytest.fixture(scope="module")
def one_by_one(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "one.mp4", ONE_BY_ONE, 36)


def steps_of(path, people=find_drawn, start=None, threads=1):
    with path.open("rb") as file:
        return list(scan(file, people, start, threads))


def tracks_of(steps):
    return [track for step in steps for track in step.tracks]


def outline(steps):
    return {track.key: [(c.frame, c.box) for c in track.crops] for track in tracks_of(steps)}


def shown(track, walks):
    """Who is in each crop, or None where its box is nobody's."""

    def person(crop):
        present = [walk for walk in walks if walk.start <= crop.seconds < walk.end]
        boxes = np.array([walk.box(crop.seconds) for walk in present])
        [shares] = overlaps(np.array([crop.box]), boxes)
        return present[shares.argmax()].person if shares.max() > 0.8 else None

    return {person(crop) for crop in track.crops}


def mot_lines(walks, track_id=None):
    return "".join(
        "{},{},{},{},48,128\n".format(n + 1, track_id or walk.person, *walk.place(n / 10))
        for walk in walks
        for n in range(walk.start * 10, walk.end * 10)
    )


def test_each_passage_is_a_track_with_a_few_crops_spread_over_it(one_by_one):
    tracks = tracks_of(steps_of(one_by_one))
    assert [shown(track, ONE_BY_ONE) for track in tracks] == [{n} for n in range(6)]
    for track, walk in zip(tracks, ONE_BY_ONE, strict=True):
        times = [crop.seconds for crop in track.crops]
        assert 3 <= len(times) <= MOST_CROPS
        assert times[-1] - times[0] > 2
        assert times == pytest.approx([(crop.frame - 1) / 10 for crop in track.crops])
        span = track.first_seconds, track.last_seconds
        assert span == pytest.approx((walk.start, walk.end), abs=0.4)


@pytest.mark.parametrize(
    "walks",
    [
        [Walk(1, 0, 6), Walk(2, 0, 6, left=422, to=10)],
        [
            Walk(1, 0, 3, 10, 200),
            Walk(1, 3, 6, 200, 10),
            Walk(2, 0, 3, 422, 230),
            Walk(2, 3, 6, 230, 422),
        ],
        [Walk(1, 0, 3, 10, 200), Walk(2, 3, 6, 200, 390)],
    ],
    ids=["crossing", "meeting and turning back", "one in the other's place"],
)
def test_no_track_joins_two_people(walks, tmp_path):
    tracks = tracks_of(steps_of(write_video(tmp_path / "two.mp4", walks, 6)))
    people = [shown(track, walks) - {None} for track in tracks]
    assert {1} in people
    assert {2} in people
    assert {1, 2} not in people
    assert len(tracks) <= 5


def test_somebody_who_stands_still_stays_one_track_and_costs_no_detection(tmp_path):
    walks = [Walk(1, 0, 2, 10, 200), Walk(1, 2, 12, 200, 200), Walk(1, 12, 14, 200, 400)]
    detect = Counting()
    [track] = tracks_of(steps_of(write_video(tmp_path / "stand.mp4", walks, 14), detect))
    assert (track.first_seconds, track.last_seconds) == pytest.approx((0, 14), abs=0.4)
    assert len(detect.shapes) <= 14
    assert all(height * width < 240 * 480 / 3 for height, width in detect.shapes[1:])


def test_a_noisy_empty_scene_is_detected_once(tmp_path):
    noise = np.random.default_rng(0).normal(12, 3, (40, 120, 160, 3)).clip(0).astype(np.uint8)
    detect = Counting()
    assert not tracks_of(steps_of(write_frames(tmp_path / "empty.avi", noise, fps=1), detect))
    assert len(detect.shapes) == 1


def test_sharp_and_whole_crops_are_preferred(tmp_path):
    walk = Walk(1, 0, 12, left=-30, to=460)
    frames = (
        cv2.blur(frame, (7, 7)) if 40 <= n < 80 else frame
        for n, frame in enumerate(drawn_frames([walk], 12))
    )
    [track] = tracks_of(steps_of(write_frames(tmp_path / "blurred.avi", frames)))
    assert len(track.crops) >= 4
    assert all(crop.box[0] > 0 and crop.box[2] < 480 for crop in track.crops)
    assert not any(4 <= crop.seconds < 8 for crop in track.crops)


def test_samples_follow_real_times():
    with open_video(io.BytesIO(clip("variable-rate.mkv"))) as video:
        times = [sample.position.seconds for sample in samples(video, find_drawn)]
    assert times == pytest.approx([0, 0.4, 0.7, 1, 1.4, 1.7, *range(2, 22)])


def test_the_number_of_threads_changes_nothing(one_by_one):
    assert outline(steps_of(one_by_one, threads=3)) == outline(steps_of(one_by_one))


@pytest.mark.parametrize("given", [False, True], ids=["detected", "from a MOT file"])
def test_resuming_gives_the_remaining_tracks_unchanged(one_by_one, given):
    people = read_mot(mot_lines(ONE_BY_ONE).encode()) if given else find_drawn
    steps = steps_of(one_by_one, people)
    firsts = {step.resume: place for place, step in reversed(list(enumerate(steps)))}
    assert len(firsts) > 1
    for resume, place in list(firsts.items())[:: len(firsts) // 2]:
        again = outline(steps_of(one_by_one, people, resume))
        assert outline(steps[: place + 1]) | again == outline(steps)


def test_an_unbroken_crowd_still_gets_checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "_LONGEST_BUSY_SAMPLES", 20)
    steps = steps_of(write_video(tmp_path / "busy.mp4", [Walk(1, 0, 20)], 20))
    assert steps[-1].resume.seconds == 15
    assert len(tracks_of(steps)) == 2


def test_memory_does_not_grow_with_length(tmp_path):
    there_and_back = list(drawn_frames([Walk(1, 0, 4), Walk(1, 4, 8, 422, 10)], 8, fps=3))

    def peak(times):
        frames = chain.from_iterable(repeat(there_and_back, times))
        with write_frames(tmp_path / "long.mp4", frames, fps=3).open("rb") as file:
            tracemalloc.start()
            assert sum(len(step.tracks) for step in scan(file, find_drawn))
            _, most = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        return most

    assert peak(6) < 1.1 * peak(2)


def test_a_mot_file_gives_its_own_ids_and_boxes(one_by_one):
    steps = steps_of(one_by_one, read_mot(mot_lines(ONE_BY_ONE[2:4]).encode()))
    assert [track.key for track in tracks_of(steps)] == ["2", "3"]
    for track, walk in zip(tracks_of(steps), ONE_BY_ONE[2:4], strict=True):
        assert [crop.box for crop in track.crops] == [walk.box(c.seconds) for c in track.crops]
    assert not steps[-1].warnings


def test_an_id_that_returns_much_later_is_another_track(one_by_one):
    lines = mot_lines([Walk(0, 0, 1), Walk(5, 32, 34)], track_id=7)
    assert list(outline(steps_of(one_by_one, read_mot(lines.encode())))) == ["7", "7-321"]


def test_a_mot_file_of_another_video_is_pointed_out(one_by_one):
    steps = steps_of(one_by_one, read_mot(b"1,1,900,10,48,128\n500,2,10,10,48,128"))
    late, outside = steps[-1].warnings
    assert not tracks_of(steps)
    assert "ends at frame 360" in late
    assert "outside the frame of 480×240" in outside
