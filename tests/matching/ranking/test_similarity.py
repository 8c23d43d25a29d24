import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from reidserve.matching.learning import admm
from reidserve.matching.learning.admm import Learner
from reidserve.matching.learning.feature_maps import FeatureMaps
from reidserve.matching.ranking.similarity import Similarity, flat
from tests.oracles.feature_maps import ExplicitMaps, phi
from tests.vectors import rank1, two_views


def symmetric(rng, *shape):
    half = rng.standard_normal(shape).astype(np.float32)
    return half + half.mT


def test_score_is_the_inner_product_with_the_feature_map():
    left, right = two_views(4)
    w = symmetric(np.random.default_rng(0), 2, 3, 8, 8)
    expected = [
        [sum(np.sum(phi(a[k], b[k]) * w[:, k]) for k in range(3)) for b in right] for a in left
    ]
    scores = Similarity(cross=2 * (w[1] - w[0]), own=w[0]).scores(left, right)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@given(st.integers(2, 7), st.integers(1, 3), st.integers(2, 5), st.integers(0, 99))
def test_implicit_maps_agree_with_the_definition(pairs, blocks, d, seed):
    rng = np.random.default_rng(seed)
    left, right = two_views(pairs, blocks, d, seed)
    contrast = rng.standard_normal((pairs, pairs)).astype(np.float32)
    contrast -= contrast.mean(axis=1, keepdims=True)
    weights = rng.uniform(0.5, 1.5, blocks).astype(np.float32)
    defined = np.zeros((pairs, 2, blocks, d, d))
    for i, j, k in np.ndindex(pairs, pairs, blocks):
        defined[i, :, k] += weights[k] * contrast[i, j] * phi(left[i, k], right[j, k])
    explicit = ExplicitMaps(left, right, contrast, weights)
    np.testing.assert_allclose(explicit.maps, defined, atol=1e-4)

    implicit = FeatureMaps(left, right, contrast, weights)
    w, alpha = symmetric(rng, 2, blocks, d, d), rng.random(pairs, np.float32)
    np.testing.assert_allclose(implicit.gram(), explicit.gram(), atol=1e-3)
    np.testing.assert_allclose(implicit.inner(w), explicit.inner(w), atol=1e-3)
    np.testing.assert_allclose(implicit.combine(alpha), explicit.combine(alpha), atol=1e-3)


@pytest.mark.parametrize("alpha", [[2] * 7, [2, 2, 0, 2, 1, 2, 2], [0, 0, 0, 1, 0, 0, 2]])
def test_maps_combine_alike_where_most_weights_are_on_a_bound(alpha):
    contrast = (np.eye(7) - (1 - np.eye(7)) / 6).astype(np.float32)
    arguments, alpha = (*two_views(7), contrast, np.ones(3, np.float32)), np.float32(alpha)
    np.testing.assert_allclose(
        FeatureMaps(*arguments).combine(alpha), ExplicitMaps(*arguments).combine(alpha), atol=1e-5
    )


@pytest.mark.parametrize(("drift", "reused"), [(0.003, True), (0.1, False)])
def test_earlier_eigenvectors_serve_only_while_they_give_the_same_projection(drift, reused):
    first, change = symmetric(np.random.default_rng(0), 2, 3, 20, 20)
    axes = admm._negative_part(first, None)[1]
    values, vectors = np.linalg.eigh(first + drift * change)
    expected = (vectors * np.minimum(values, 0)[:, None]) @ vectors.mT
    projected, used = admm._negative_part(first + drift * change, axes)
    assert (used is axes) == reused
    assert np.linalg.norm(projected - expected) < 1e-4 * np.linalg.norm(expected)


def textbook_admm(maps, learner):
    """The four steps as Chen et al. give them, with a general solver for the quadratic program."""
    rho, pairs, gram = learner.penalty, len(maps.rows), maps.gram().astype(float)
    w3, u1, u2 = np.zeros((3, *maps.maps.shape[1:]))
    for _ in range(learner.rounds):
        linear = pairs * rho * (maps.inner(w3 - u1) - 1)
        scaled = minimize(
            lambda x, c=linear: (x @ gram @ x / 2 + c @ x, gram @ x + c),
            np.zeros(pairs),
            jac=True,
            bounds=[(0, 1)] * pairs,
            tol=1e-14,
        ).x
        w1 = w3 - u1 + maps.combine(scaled / pairs) / rho
        lengths = np.linalg.norm(w3 - u2, axis=-1, keepdims=True) + 1e-12
        w2 = (w3 - u2) * np.maximum(0, 1 - learner.sparsity / rho / lengths)
        w2 = (w2 + w2.mT) / 2
        w3 = (w1 + u1 + w2 + u2) / 2
        values, vectors = np.linalg.eigh(w3[0])
        w3[0] = (vectors * np.minimum(values, 0)[:, None]) @ vectors.mT
        u1, u2 = u1 + w1 - w3, u2 + w2 - w3
    return w3


def test_learner_follows_the_published_steps():
    left, right = two_views(20)
    contrast = (np.eye(20) - (1 - np.eye(20)) / 19).astype(np.float32)
    weights = np.array([1.1, 1, 1], np.float32)
    w = textbook_admm(ExplicitMaps(left, right, contrast, weights / 3), Learner())
    w *= (weights / 3)[:, None, None]
    learned = Learner().fit(left, right, np.arange(20), weights)
    np.testing.assert_allclose(learned.own, w[0], atol=2e-3)
    np.testing.assert_allclose(learned.cross, 2 * (w[1] - w[0]), atol=5e-3)


def test_learning_carries_to_new_people_and_keeps_w_m_negative():
    learned = Learner().fit(*two_views(150), np.arange(150), np.ones(3, np.float32))
    left, right = two_views(60, seed=1)
    assert rank1(learned.scores(left, right)) > rank1(flat(left) @ flat(right).T) + 0.4
    assert np.linalg.eigvalsh(learned.own).max() < 1e-4


def test_a_persons_other_pairs_are_not_negatives(monkeypatch):
    contrasts = []

    def record(left, right, contrast, weights):
        contrasts.append(contrast)
        return FeatureMaps(left, right, contrast, weights)

    monkeypatch.setattr(admm, "FeatureMaps", record)
    Learner(rounds=1).fit(*two_views(4), np.array([0, 0, 1, 2]), np.ones(3, np.float32))
    assert contrasts[0][0] == pytest.approx([1, 0, -0.5, -0.5])


def test_the_hub_penalty_falls_on_images_whose_scores_spread_most():
    cross = np.diag([3, 1]).astype(np.float32)[None]
    plain, images = Similarity(cross, 0 * cross), np.eye(2, dtype=np.float32)[:, None]
    loud, quiet = plain.against_hubs(0.2).terms(images)
    assert loud == pytest.approx(9 * quiet)
    assert quiet < 0
    np.testing.assert_array_equal(plain.against_hubs(0).own, plain.own)
