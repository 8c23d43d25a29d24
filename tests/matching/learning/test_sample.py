import numpy as np
from scipy import sparse

from reidserve.matching.learning import sample
from reidserve.matching.reduction import Reduction
from reidserve.progress import silent
from tests.drawn import drawn_dataset, quick_preset


def test_a_sample_takes_half_the_memory_and_reduces_to_the_same_vectors(extractor, monkeypatch):
    monkeypatch.setattr(sample, "_IMAGES_AT_ONCE", 7)
    dataset, preset, images = drawn_dataset(10), quick_preset(), np.arange(20)
    exact = extractor.extract(dataset.crops, 20, preset.descriptors)
    compact = sample.describe(dataset, images, preset.descriptors, extractor, silent)
    dense = [name for name in exact if not sparse.issparse(exact[name])]
    assert sum(compact[n].nbytes for n in dense) < 0.55 * sum(exact[n].nbytes for n in dense)
    np.testing.assert_array_equal(compact["thumbnail"], exact["thumbnail"])
    reduction = Reduction.fit(preset.blocks, exact, 5)
    np.testing.assert_allclose(
        sample.reduce_rows(reduction, compact, images), reduction.transform(exact), atol=2e-3
    )
