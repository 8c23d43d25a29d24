import numpy as np
import pytest

from reidserve.storage.index.vector_cache import VectorCache


def stored(owner, ids, dimension):
    return (np.add.outer(ids, np.arange(dimension)) + 100 * owner).astype(np.float16)


def fetched(cache, owner, ids, dimension=4):
    """Read through the cache, check the answer, and return the ids that it had to fetch."""
    asked = []

    def fetch(missing):
        asked.extend(missing)
        return stored(owner, missing, dimension)

    vectors = cache.read(owner, np.array(ids, np.int64), dimension, fetch)
    np.testing.assert_array_equal(vectors, stored(owner, ids, dimension))
    return asked


def test_a_vector_is_fetched_once():
    cache = VectorCache(800)
    assert fetched(cache, 1, []) == []
    assert fetched(cache, 1, [3, 1]) == [3, 1]
    assert fetched(cache, 1, [1, 2, 3]) == [2]


def test_owners_and_dimensions_that_share_few_slots_get_their_own_vectors():
    cache, rng = VectorCache(100), np.random.default_rng(0)
    for owner in rng.integers(1, 4, 300).tolist():
        fetched(cache, owner, rng.integers(1, 30, 12).tolist(), dimension=2 * owner)
        assert cache._vectors.nbytes <= 100


@pytest.mark.parametrize(("kept", "gone"), [([2], [1, 3]), ([], [1, 2, 3]), ([1, 3, 9], [2])])
def test_deleted_images_are_wiped(kept, gone):
    cache = VectorCache(800)
    fetched(cache, 1, [1, 2, 3])
    fetched(cache, 2, [4])
    cache.keep_images(1, np.array(kept, np.int64))
    assert cache._vectors.any(axis=1).sum() == 4 - len(gone)
    assert (fetched(cache, 1, [1, 2, 3]), fetched(cache, 2, [4])) == (gone, [])
