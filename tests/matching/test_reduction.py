import numpy as np
import pytest
from scipy import sparse

from reidserve.matching.blocks import Block, Part
from reidserve.matching.reduction import Reduction, unit

BLOCK = Block("test", (Part("hsv_joint", (8, 16)), Part("hog", (8, 16), "centre", weight=0.5)))


def features(images, seed=0):
    rng = np.random.default_rng(seed)
    colour = rng.random((images, 31 * 6), np.float32) * (rng.random((images, 31 * 6)) < 0.1)
    return {"hsv_joint": sparse.csr_array(colour), "hog": rng.random((images, 31 * 2), np.float32)}


def test_is_whitened_pca_of_the_parts_normalised_apart():
    training, new = features(30), features(5, seed=1)

    def joined(some):
        texture = some["hog"][:, 16:32] - training["hog"][:, 16:32].mean(axis=0)
        return np.hstack([unit(some["hsv_joint"].toarray()[:, 48:96]), 0.5 * unit(texture)])

    mean = joined(training).mean(axis=0)
    _, singular, axes = np.linalg.svd(joined(training) - mean, full_matrices=False)
    expected = unit((joined(new) - mean) @ axes[:6].T / singular[:6])
    reduced = Reduction.fit([BLOCK], training, dimension=6).transform(new)[:, 0]
    np.testing.assert_allclose(np.abs(reduced), np.abs(expected), atol=2e-3)


@pytest.mark.parametrize("scaling", ["none", "centre", "standardise"])
def test_blocks_that_share_rows_are_reduced_as_they_are_alone(scaling):
    training = features(40)
    blocks = [
        Block(str(rows), (Part("hsv_joint", rows), Part("hog", rows, scaling)))
        for rows in (None, (0, 16), (8, 31))
    ]
    reduction, vectors = Reduction.fit_transform(blocks, training, dimension=5)
    np.testing.assert_allclose(vectors, reduction.transform(training), atol=2e-3)
    for place, block in enumerate(blocks):
        alone = Reduction.fit([block], training, dimension=5).transform(training)[:, 0]
        np.testing.assert_allclose(np.abs(vectors[:, place]), np.abs(alone), atol=2e-3)


@pytest.mark.parametrize(("images", "components"), [(8, 2), (30, 10), (90, 20)])
def test_dimension_follows_the_data(images, components):
    assert Reduction.fit([BLOCK], features(images), dimension=20).shape == (1, components)


def test_a_block_that_never_varies_gives_finite_vectors():
    flat = {
        "hsv_joint": sparse.csr_array((9, 186), dtype=np.float32),
        "hog": np.ones((9, 62), np.float32),
    }
    block = Block("test", (Part("hsv_joint"), Part("hog", scaling="standardise")))
    assert np.isfinite(Reduction.fit([block], flat, dimension=3).transform(features(2))).all()
