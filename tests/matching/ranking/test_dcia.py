import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reidserve.matching.ranking.dcia import MOST_CONTENT, Dcia, content_set, context_set
from reidserve.matching.ranking.similarity import flat
from reidserve.matching.reduction import unit
from tests.vectors import two_views


def floats(values):
    return np.array(values, np.float32)


def test_content_is_the_best_cluster_cut_at_its_largest_gap():
    scores = floats([0, 9.8, 0.1, 10, 5, 5.1, 9.9, 0.2, 5.2])
    assert content_set(scores).tolist() == [3, 6, 1]


def test_a_clear_winner_is_alone_in_its_content_set():
    assert content_set(floats([1, 20, 2, 3, 4, 5, 6, 7, 8])).tolist() == [1]


@given(st.lists(st.integers(-5, 5), max_size=80))
def test_content_is_a_bounded_prefix_of_the_ranking(values):
    scores = floats(values)
    content = content_set(scores)
    assert min(1, len(scores)) <= len(content) <= MOST_CONTENT
    assert content.tolist() == np.argsort(-scores, kind="stable")[: len(content)].tolist()


def test_context_goes_by_recurrence_then_by_the_probes_score():
    scores = floats([9, 9, 1, 2, 3, 0, 0, 0, 0, 0, 0])
    peers = floats([[0, 0, 9, 9, 0, 4, 4, 4, 4, 0, 0], [0, 0, 9, 0, 9, 4, 4, 4, 4, 0, 0]])
    content = np.array([0, 1])
    assert context_set(scores, content, peers, 13).tolist() == [2, 4, 3]
    assert context_set(scores, content, peers, 2).tolist() == [2, 4]


def test_context_leaves_out_the_content():
    peers = floats([[0, 9, 9, 4, 4, 4, 0, 0], [9, 0, 9, 4, 4, 4, 0, 0]])
    assert context_set(floats([9, 9, 1, 0, 0, 0, 0, 0]), np.array([0, 1]), peers, 13).tolist() == [
        2
    ]


@given(st.integers(4, 12), st.integers(0, 99))
def test_discriminant_is_equation_7(members, seed):
    group = two_views(members, seed=seed)[0]
    centred = flat(group) - flat(group).mean(axis=0)
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    common = axes[: np.argmax(np.cumsum(singular) >= 0.35 * singular.sum()) + 1]
    expected = unit((centred - centred @ common.T @ common).reshape(group.shape))
    np.testing.assert_allclose(Dcia().discriminant(group, group), expected, atol=2e-3)


def test_identical_members_leave_finite_remainders():
    group = np.repeat(two_views(1)[0], 4, axis=0)
    assert np.isfinite(Dcia().discriminant(group, group)).all()


def test_runners_up_are_the_context_and_their_mean_is_removed():
    dcia, vectors = Dcia(context=2, runners_up=True), two_views(5)[0]
    context = dcia.context_of(floats([1, 9, 3, 8, 2]), np.array([1, 3]), peers=None)
    assert context.tolist() == [2, 4]
    remainders = dcia.remainders(vectors[:2], vectors[[1, 3]], vectors[context])
    np.testing.assert_allclose(remainders, unit(vectors[:2] - (vectors[2] + vectors[4]) / 2))
