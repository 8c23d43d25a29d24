import numpy as np
import pytest

from reidserve.video.crops import hidden_shares
from reidserve.video.footage import large_enough
from reidserve.video.tracking import Tracker

RED, BLUE = np.eye(2, dtype=np.float32)


def see(tracker, seconds, *people):
    """Each person is a left edge, a confidence and colours. Gives the target of each, or None."""
    boxes = np.array([(left, 0, left + 40, 100, sure) for left, sure, _ in people], np.float32)
    colours = np.array([each for *_, each in people])
    seen = tracker.update(boxes, colours, np.ones(len(people), bool), seconds)
    return [seen[row][0] if row in seen else None for row in range(len(people))]


def test_colours_tell_neighbours_apart():
    tracker = Tracker(0.95)
    red, blue = see(tracker, 0, (100, 1, RED), (130, 1, BLUE))
    assert see(tracker, 1 / 3, (105, 1, BLUE), (125, 1, RED)) == [blue, red]


def test_tracks_end_where_two_who_look_alike_may_have_swapped():
    tracker = Tracker(0.95)
    before = see(tracker, 0, (100, 1, RED), (140, 1, RED))
    assert not set(before) & set(see(tracker, 1 / 3, (119, 1, RED), (121, 1, RED)))


@pytest.mark.parametrize(("confident", "weak", "sure"), [(0.95, 0.8, 0.99), (0.5, 0.35, 0.8)])
def test_a_weak_box_continues_a_track_and_starts_none(confident, weak, sure):
    tracker = Tracker(confident)
    target, nobody = see(tracker, 0, (100, sure, RED), (400, weak, BLUE))
    assert target
    assert nobody is None
    assert see(tracker, 1 / 3, (110, weak, RED)) == [target]


def test_a_target_keeps_its_own_box_when_that_is_just_short_of_confident():
    tracker = Tracker(0.95)
    [target] = see(tracker, 0, (100, 0.99, RED))
    assert see(tracker, 0.1, (103, 0.945, RED), (125, 0.96, RED))[0] is target


def test_whoever_stands_in_front_hides_more_and_limbs_hide_less():
    assert hidden_shares(np.float32([(0, 0, 20, 90), (0, 0, 20, 100)])) == pytest.approx([1, 0.45])
    assert hidden_shares(np.float32([(0, 0, 20, 90), (0, 0, 70, 100)]))[0] == pytest.approx(0.5)


def test_a_small_box_is_followed_only_if_it_has_a_whole_persons_shape():
    sizes = [(12, 30), (14, 36), (28, 40), (40, 50)]
    assert large_enough(np.float32([(0, 0, *size, 1) for size in sizes])).tolist() == [1, 3]
