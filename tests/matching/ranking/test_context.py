from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reidserve.matching.learning.shares import average_precision
from reidserve.matching.ranking.compensation import Compensation
from reidserve.matching.ranking.dcia import Dcia
from reidserve.matching.ranking.ranker import Aggregation, Member, Ranker
from reidserve.matching.ranking.similarity import Similarity
from reidserve.matching.reduction import unit
from tests.vectors import turning_people


def ranker(context_weight):
    members = {"cosine": Member(np.arange(1), Similarity.cosine(1, 64).times(7))}
    shares = Aggregation(("all",), 0, 0, context_weight)
    return Ranker(members, {"all": {"cosine": 1.0}}, shares, Dcia())


def mean_precision(context_weight, vectors, people, frames=1):
    """Each person's first view probes the other images, of which there are `frames` near copies."""
    probes = np.unique(people, return_index=True)[1]
    rows = np.delete(np.arange(len(people)), probes).repeat(frames)
    noise = np.random.default_rng(0).normal(0, 0.02, vectors[rows].shape)
    bound = ranker(context_weight).bind(unit(vectors[rows] + noise))
    found = (people[rows][bound.rank(vectors[p]).order] == people[p] for p in probes)
    return np.mean([average_precision(np.flatnonzero(each)) for each in found])


@pytest.mark.parametrize("frames", [1, 4])
def test_views_unlike_the_probe_are_found_through_the_views_between(frames):
    gallery = turning_people(20, views=8)
    assert mean_precision(0.6, *gallery, frames) > mean_precision(0, *gallery, frames) + 0.05


@pytest.mark.parametrize("frames", [1, 5])
@pytest.mark.parametrize("people", [3, 12, 300])
def test_one_view_of_each_person_keeps_its_order_even_with_near_copies(people, frames):
    vectors, _ = turning_people(people, views=2)
    gallery = vectors[1::2].repeat(frames, axis=0)
    for probe in vectors[:20:2]:
        plain, post_ranked = (ranker(weight).bind(gallery).rank(probe) for weight in (0, 0.8))
        np.testing.assert_array_equal(post_ranked.order, plain.order)


@given(st.integers(0, 200), st.integers(0, 99))
def test_context_keeps_the_first_place_and_every_score(count, seed):
    vectors, _ = turning_people(30, views=8, seed=seed)
    plain, ranking = (ranker(w).bind(vectors[1 : 1 + count]).rank(vectors[0]) for w in (0, 0.8))
    assert sorted(ranking.order) == list(range(count))
    assert ranking.order[:1].tolist() == plain.order[:1].tolist()
    own = plain.scores[np.argsort(plain.order)]
    np.testing.assert_array_equal(ranking.scores, own[ranking.order])


@pytest.mark.parametrize("level", [0, 0.125])
def test_identical_or_empty_vectors_keep_their_order(level):
    vectors = np.full((40, 1, 64), level, np.float32)
    assert ranker(0.8).bind(vectors).rank(vectors[0]).order.tolist() == list(range(40))


def test_a_flaw_that_the_probe_shares_is_compensated_among_the_candidates_too():
    vectors, _ = turning_people(5, views=4)
    flawed = vectors[0]
    compensation = Compensation(2 * flawed.T, np.full(1, 0.2, np.float32))
    bound = replace(ranker(0.6), compensation=compensation).bind(vectors)
    among = bound._among(flawed, np.arange(20))
    np.testing.assert_allclose(among[0, 1:], bound.scores(flawed[None])[0], atol=1e-4)
    assert (among[1:, 1:] < ranker(0).bind(vectors).scores(vectors) - 0.1).any()
