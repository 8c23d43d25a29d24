import json
from dataclasses import replace

import numpy as np
import pytest

from reidserve.errors import IncompatibleModelError
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.learning.training import train
from reidserve.matching.ranking.explanation import explain
from reidserve.matching.saving import load, save
from tests.drawn import drawn_dataset, quick_preset


@pytest.fixture(scope="module")
def matcher(extractor):
    return train(drawn_dataset(40), quick_preset(), extractor).matcher


@pytest.fixture(scope="module")
def crops():
    return drawn_dataset(range(100, 140)).crops


@pytest.fixture(scope="module")
def vectors(matcher, crops, extractor):
    return matcher.describe(crops, extractor)


def test_a_stored_model_describes_and_ranks_exactly_as_before(matcher, crops, vectors, extractor):
    saved = save(matcher)
    loaded = load(replace(saved, settings=json.loads(json.dumps(saved.settings))))
    assert loaded.calibration == matcher.calibration is not None
    assert loaded.reduction_id == matcher.reduction_id
    np.testing.assert_array_equal(loaded.describe(crops, extractor), vectors)
    before, after = (each.rank(vectors[:1], vectors[1:]) for each in (matcher, loaded))
    np.testing.assert_array_equal(before.order, after.order)
    np.testing.assert_allclose(before.scores, after.scores, atol=1e-5)


def test_a_model_of_another_cue_version_is_refused(matcher):
    saved = save(matcher)
    saved.settings["provenance"]["cues"]["hog"] += 1
    with pytest.raises(IncompatibleModelError, match="other cue versions"):
        load(saved)


def test_a_model_of_a_later_format_is_refused(matcher):
    saved = save(matcher)
    saved.settings["format"] += 1
    with pytest.raises(IncompatibleModelError, match="Upgrade"):
        load(saved)


def test_the_index_keeps_the_best_exact_results_near_the_top(matcher, vectors):
    index = matcher.index_vectors(vectors[1::2])
    for shots in vectors[::2, None]:
        rough = np.argsort(-index @ matcher.index_query(shots))
        assert matcher.rank(shots, vectors[1::2]).order[0] in rough[:5]


def test_stored_terms_give_the_same_ranking_and_index(matcher, vectors):
    terms = np.concatenate([matcher.terms(each) for each in np.split(vectors[1:], [7])])
    assert terms.shape == (79, matcher.term_count)
    given, plain = (
        matcher.rank(vectors[:1], vectors[1:30], vectors[30:], t) for t in (terms, None)
    )
    np.testing.assert_array_equal(given.order, plain.order)
    np.testing.assert_allclose(given.scores, plain.scores, atol=1e-4)
    own = matcher.prefilter.similarity.terms(matcher.blocks(vectors[1:]))
    np.testing.assert_allclose(matcher.index_vectors(vectors[1:], terms)[:, -1], own, atol=1e-4)


def test_a_tail_never_changes_the_first_results(matcher, vectors):
    alone = matcher.rank(vectors[:1], vectors[1:30])
    longer = matcher.rank(vectors[:1], vectors[1:30], tail=vectors[30:])
    np.testing.assert_array_equal(longer.order[:29], alone.order)
    assert sorted(longer.order) == list(range(79))
    own = matcher.scores(vectors[:1], vectors[1:])
    np.testing.assert_allclose(longer.scores, own[longer.order], atol=1e-4)


@pytest.mark.parametrize("name", BUILTIN)
def test_built_in_models_rank_well_above_chance(name, crops, extractor):
    matcher = BUILTIN[name]()
    vectors = matcher.describe(crops[:40], extractor)
    firsts = [matcher.rank(probe[None], vectors[1::2]).order[0] for probe in vectors[::2]]
    assert np.mean(firsts == np.arange(20)) >= 0.25


@pytest.mark.parametrize("name", BUILTIN)
def test_built_in_models_score_blank_crops(name, crops, extractor):
    matcher = BUILTIN[name]()
    blank = [np.full((64, 32, 3), level, np.uint8) for level in (0, 128, 255)]
    vectors = matcher.describe([*blank, crops[0]], extractor)
    assert np.isfinite(matcher.rank(vectors[:1], vectors).scores).all()


def test_several_shots_score_as_the_mean_of_their_scores(matcher, vectors):
    apart = [matcher.rank(shot[None], vectors[5:6]).scores[0] for shot in vectors[:3]]
    assert matcher.rank(vectors[:3], vectors[5:6]).scores[0] == pytest.approx(
        np.mean(apart), abs=1e-4
    )


def test_an_explanation_has_each_list_and_each_region(matcher, vectors):
    first = matcher.rank(vectors[:1], vectors[1:]).order[:1]
    (explanation,) = explain(matcher, vectors[:1], vectors[1:], first)
    assert set(explanation.ranks) == set(matcher.ranker.aggregation.representations)
    assert min(after for _, after in explanation.ranks.values()) <= 2
    assert list(explanation.regions) == ["stripe1", "stripe2", "stripe3", "stripe4", "whole"]
    assert sum(map(abs, explanation.regions.values())) == pytest.approx(1)
    assert sum(explanation.regions.values()) > 0.5
