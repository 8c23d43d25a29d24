import numpy as np
import pytest
from numpy.testing import assert_allclose

from reidserve.cues.handcrafted.gaussians import embed
from reidserve.cues.handcrafted.gog import gog
from reidserve.cues.handcrafted.lanes import LANES
from tests import crops
from tests.oracles import gog as oracle


@pytest.mark.parametrize("images", [crops.varied(), crops.extreme()], ids=["varied", "extreme"])
def test_agrees_with_its_twin(images):
    found, expected = gog(images), oracle.gog(images)
    assert sum(rows.shape[1] for rows in found.values()) == 27_622
    for space, rows in expected.items():
        errors = np.linalg.norm(found[space] - rows, axis=1) / np.linalg.norm(rows, axis=1)
        assert errors.max() < 1e-3, space


@pytest.mark.parametrize("dimensions", [2, 8, 45])
@pytest.mark.parametrize("samples", [1, 3, 100], ids=["zero", "singular", "full"])
def test_embedding_agrees_with_lapack_at_any_rank(dimensions, samples):
    points = np.random.default_rng(0).random((LANES, samples, dimensions), np.float32)
    means = points.mean(axis=1)
    deviations = points - means[:, None]
    covariances = deviations.swapaxes(1, 2) @ deviations / samples
    found = embed(means.T[None].copy(), covariances.transpose(1, 2, 0)[None].copy(), 0.01)[0].T
    expected = oracle.embed(means.astype(float), covariances.astype(float), 0.01)
    assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def test_a_change_at_the_feet_reaches_only_the_last_strip():
    images = crops.figures(1).repeat(2, axis=0)
    images[1, 120:] = (255, 0, 0)
    for rows in gog(images).values():
        before, after = rows.reshape(2, 7, -1)
        assert (np.abs(before - after).max(axis=1) > 1e-2).tolist() == [False] * 6 + [True]
