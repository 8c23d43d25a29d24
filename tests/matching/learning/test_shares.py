from dataclasses import replace

import numpy as np
import pytest

from reidserve.cues.networks.weights import Sources
from reidserve.datasets.labels import Labels
from reidserve.matching.learning.pairs import find_pairs
from reidserve.matching.learning.shares import SingleShotSearches, context_share, first_choice
from reidserve.matching.presets import preset
from reidserve.matching.ranking.ranker import Aggregation, RankingList, best_first
from tests.vectors import turning_people

DEFAULT = preset("default", Sources())
PEOPLE = 60


def searches(noises, dcia_knows):
    """Lists that are this noisy, with a second similarity that knows the match or is random."""
    rng, truth = np.random.default_rng(0), np.tile(np.arange(PEOPLE), 2)

    def listed(match, noise):
        is_match = np.arange(PEOPLE) == match
        scores = (is_match + rng.normal(0, noise, PEOPLE)).astype(np.float32)
        order = best_first(scores)
        second = 3 * is_match[order[:5]] if dcia_knows else rng.normal(0, 3, 5)
        return RankingList(scores, np.argsort(order), order[:5], second)

    named = dict(zip(["all", "second", "third"], noises, strict=True))
    views = [{name: listed(match, noise) for name, noise in named.items()} for match in truth]
    return SingleShotSearches(views, truth)


def test_stages_that_do_not_gain_get_no_share():
    chosen = searches([0.3, 2, 2], dcia_knows=False).choose(DEFAULT)
    assert chosen == first_choice(DEFAULT) == Aggregation(("all",), 0, 0, chosen.context_weight)


def test_dcia_gets_a_share_where_it_gains():
    assert searches([0.4, 2, 2], dcia_knows=True).choose(DEFAULT).dcia_weight > 0


def test_stuart_gets_a_share_where_the_lists_err_apart():
    chosen = searches([0.5, 0.5, 0.5], dcia_knows=False).choose(DEFAULT)
    assert chosen.stuart_weight > 0
    assert len(chosen.representations) > 1


def test_the_paper_preset_keeps_its_stages_in_full():
    paper = preset("paper", Sources())
    assert first_choice(paper) == Aggregation(tuple(paper.representations), 1, 1, 0)


def share_for(vectors, people):
    thumbnails = np.random.default_rng(0).normal(0, 50, (len(people), 16))
    pairs = find_pairs(Labels.of(people, np.arange(len(people))), thumbnails)
    scores = 7 * vectors[:, 0] @ vectors[:, 0].T
    return context_share(scores, pairs, replace(DEFAULT, context_weights=(0.6,)))


@pytest.mark.parametrize("views", [2, 8])
def test_context_keeps_its_share_where_it_gains_or_cannot_be_judged(views):
    assert share_for(*turning_people(20, views)) == 0.6


def test_context_gets_no_share_where_close_neighbours_are_other_people():
    vectors, chains = turning_people(10, views=8)
    # Each run of views passes from one person to another after four.
    people = np.arange(len(chains)) // 4
    assert share_for(vectors, people) == 0
