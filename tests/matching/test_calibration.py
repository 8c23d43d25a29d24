from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reidserve.matching.calibration import Calibration, Rivals


def scores(rng, probes, people, images=1):
    """Strangers' scores, (probes, people × images). A person's images go together."""
    person = rng.standard_normal((probes, people, 1))
    own = rng.standard_normal((probes, people, images))
    return (3 + 2 * (0.8 * person + 0.6 * own)).reshape(probes, -1).astype(np.float32)


@cache
def fitted(people=200, images=1):
    rng = np.random.default_rng(0)
    numbers = np.arange(people)
    matches = rng.normal(10, 2, people)
    return Calibration.fit(
        scores(rng, people, people, images), numbers, numbers.repeat(images), matches
    )


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
@pytest.mark.parametrize(("people", "images"), [(1, 1), (20, 1), (400, 1), (100, 4)])
def test_the_asked_share_of_strangers_reach_the_threshold(rate, people, images):
    threshold = fitted(images=images).threshold(rate, people, people * images)
    best = scores(np.random.default_rng(1), 10_000, people, images).max(axis=1)
    assert rate / 1.4 < np.mean(best >= threshold.score) < rate * 1.4


def test_a_threshold_beyond_the_measured_pairs_says_so():
    calibration = fitted(people=30)
    assert not calibration.threshold(0.05, 5, 5).extrapolated
    assert calibration.threshold(0.05, 500, 500).extrapolated


def test_probabilities_come_true_as_often_as_they_say():
    rng, calibration = np.random.default_rng(2), fitted()
    searches, enrolled = scores(rng, 4000, 50), rng.random(4000) < 0.5
    searches[enrolled, 0] = rng.normal(10, 2, enrolled.sum())
    said = calibration.probabilities(searches, 50, 50)
    right = enrolled[:, None] & (np.arange(50) == 0)
    for low, high in ((0, 0.2), (0.2, 0.8), (0.8, 1)):
        among = (low < said) & (said <= high)
        assert right[among].mean() == pytest.approx(said[among].mean(), abs=0.06)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=20), st.integers(1, 10**8))
def test_probabilities_follow_the_scores_and_not_each_other(values, people):
    chances = fitted(people=20).probabilities(np.sort(values), people, people)
    assert (np.diff(chances) >= 0).all()
    assert 0 <= chances[0] == fitted(people=20).probabilities(np.min(values), people, people) <= 1


def test_strangers_who_all_score_high_raise_the_threshold_but_unnamed_images_of_one_person_do_not():
    calibration, usual = fitted(), scores(np.random.default_rng(3), 1, 100)[0]
    ten_high = np.concatenate([usual, np.full(10, 11)])

    def excess(best, named, poorness=0):
        rivals = Rivals(best, np.full(len(best), named), best[-48:], poorness)
        return calibration.excess(rivals, len(best), len(best))

    assert excess(usual, named=True) == 0
    assert excess(ten_high, named=False) < 0.2
    assert excess(ten_high, named=False, poorness=1) > 1
    assert excess(ten_high, named=True) > 1
    assert excess(usual + 4, named=False) > 0.7
    plain, raised = (calibration.threshold(0.05, 100, 100, each).score for each in (0, 1))
    assert raised > plain + 1


def test_equal_scores_give_a_finite_threshold_that_they_do_not_reach():
    people = np.arange(20)
    calibration = Calibration.fit(np.ones((20, 20), np.float32), people, people, np.ones(20))
    assert 1 < calibration.threshold(0.05, 10, 10).score < 2
