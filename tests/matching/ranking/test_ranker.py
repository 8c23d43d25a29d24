import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reidserve.matching.ranking.ranker import HEAD, RankingList, aggregate, best_first


def listed(scores, content=(), rescored=()):
    scores = np.array(scores, np.float32)
    ranks = np.argsort(best_first(scores))
    return RankingList(scores, ranks, np.array(content, np.int64), np.array(rescored, np.float32))


def test_dcia_reorders_only_the_content_set_and_by_its_weight():
    ranked = listed([1, 5, 4, 0], content=[1, 2], rescored=[0, 3])
    assert ranked.post_ranked(0).tolist() == [2, 0, 1, 3]
    assert ranked.post_ranked(0.2).tolist() == [2, 0, 1, 3]
    assert ranked.post_ranked(0.3).tolist() == [2, 1, 0, 3]


def test_two_lists_outvote_one_with_a_large_score():
    ranking = aggregate([listed([2, 1, 0]), listed([2, 1, 0]), listed([1, 90, 0])], 0)
    assert ranking.order.tolist() == [0, 1, 2]


def test_stuart_outvotes_the_mean_score_by_its_share():
    lists = [listed([2, 1, 0]), listed([2, 1, 0]), listed([1, 90, 0])]
    assert [aggregate(lists, 0, share).order[0] for share in (0, 0.4, 0.6)] == [1, 1, 0]


def test_ties_go_by_exact_score_then_by_position():
    assert aggregate([listed([2, 1]), listed([1, 3])], 0).order.tolist() == [1, 0]
    assert aggregate([listed([1, 1, 1]), listed([2, 2, 2])], 0).order.tolist() == [0, 1, 2]


@given(st.integers(0, 3 * HEAD), st.integers(1, 5), st.integers(0, 99))
def test_ranking_is_a_permutation_whose_scores_are_each_candidates_own(candidates, lists, seed):
    scores = np.random.default_rng(seed).standard_normal((lists, candidates)).astype(np.float32)
    ranking = aggregate([listed(row) for row in scores], 0)
    assert sorted(ranking.order) == list(range(candidates))
    np.testing.assert_allclose(ranking.scores, scores.mean(axis=0, dtype=float)[ranking.order])
    by_mean = best_first(scores.mean(axis=0, dtype=float))
    assert ranking.order[HEAD:].tolist() == by_mean[HEAD:].tolist()
