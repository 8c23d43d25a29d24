import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reidserve.datasets.labels import Labels
from reidserve.matching.learning.pairs import Separation, find_pairs, sample_images
from reidserve.matching.learning.validation import hold_out


def thumbnails(count):
    return np.random.default_rng(0).uniform(0, 255, (count, 288)).astype(np.float32)


def one_person(camera=(-1, -1, -1), track=(-1, -1, -1), seconds=(np.nan,) * 3):
    return Labels(np.zeros(3, np.int64), np.array(camera), np.array(track), np.array(seconds))


@pytest.mark.parametrize(
    ("labels", "expected", "separation"),
    [
        (one_person(camera=(1, 1, 0), track=(0, 1, 2)), {(2, 0), (2, 1)}, Separation.CAMERAS),
        (one_person(camera=(0, 0, 0), track=(0, 0, 1)), {(0, 2), (1, 2)}, Separation.TRACKS),
        (one_person(seconds=(0, 1, 600)), {(0, 2), (1, 2)}, Separation.TIME),
        (
            one_person(track=(0, 0, 0), seconds=(0, 1, 600)),
            {(0, 1), (0, 2), (1, 2)},
            Separation.NONE,
        ),
        (one_person(camera=(-1, -1, 0)), {(0, 1), (0, 2), (1, 2)}, Separation.NONE),
    ],
)
def test_pairs_take_the_strongest_separation(labels, expected, separation):
    pairs = find_pairs(labels, thumbnails(3))
    assert set(zip(pairs.left, pairs.right, strict=True)) == expected
    assert set(pairs.separation) == {separation}


def test_near_duplicates_never_pair_even_across_cameras():
    pictures = thumbnails(3)
    pictures[1] = pictures[0] + np.random.default_rng(1).normal(0, 3, 288)
    pairs = find_pairs(one_person(camera=(0, 1, 1)), pictures)
    assert (pairs.left.tolist(), pairs.right.tolist()) == ([0], [2])


def test_everyone_has_a_pair_before_anyone_has_two():
    labels = Labels.of([0] * 6 + [1, 1, 2, -1, -1, 3, 3])
    assert find_pairs(labels, thumbnails(13)).person[:4].tolist() == [0, 1, 3, 0]


@given(st.lists(st.tuples(st.integers(-1, 9), st.integers(0, 2)), max_size=120), st.integers(2, 40))
def test_sample_is_bounded_and_keeps_people_usable(images, most):
    labels = Labels.of(*np.array(images, np.int64).reshape(-1, 2).T)
    chosen = sample_images(labels, most)
    assert len(set(chosen)) == len(chosen) <= most
    assert -1 not in labels.person[chosen]
    for own in labels.select(chosen).by_person():
        cameras = set(labels.camera[labels.person == labels.person[chosen[own[0]]]])
        assert len(own) >= 2
        assert len(set(labels.camera[chosen[own]])) == min(len(own), len(cameras))


def test_only_separated_pairs_are_held_out():
    person = np.repeat(np.arange(40), 2)
    camera = np.where(person < 20, np.tile([0, 1], 40), 0)
    held_out = hold_out(find_pairs(Labels.of(person, camera), thumbnails(80)), 0.5, seen=[])
    assert len(held_out) == 10
    assert held_out.person.max() < 20
    assert hold_out(find_pairs(Labels.of(person), thumbnails(80)), 0.5, seen=[]) is None
