from dataclasses import replace

import numpy as np
import pytest

from reidserve.evaluation.comparison import compare
from reidserve.matching.training import train
from tests.drawn import drawn_dataset, quick_preset


@pytest.fixture(scope="module")
def good(extractor):
    return train(drawn_dataset(60), quick_preset(), extractor)


@pytest.fixture(scope="module")
def mislabelled(extractor):
    dataset = drawn_dataset(range(200, 208))
    person = dataset.labels.person.copy()
    person[::2] = np.roll(person[::2], 1)
    return train(
        replace(dataset, labels=replace(dataset.labels, person=person)), quick_preset(), extractor
    )


def test_a_model_of_wrong_labels_is_clearly_worse(good, mislabelled, extractor):
    gallery = drawn_dataset(range(50, 90))
    worse = compare(mislabelled, good, gallery, extractor)
    assert (worse.people, worse.clearly_worse, worse.by_trial) == (30, True, False)
    better = compare(good, mislabelled, gallery, extractor)
    assert (better.rank1_new, better.clearly_worse) == (worse.rank1_current, False)


def test_the_trial_model_stands_in_on_the_training_gallery(good, mislabelled, extractor):
    comparison = compare(good, mislabelled, drawn_dataset(60), extractor)
    assert (comparison.people, comparison.by_trial) == (30, True)
    assert comparison.rank1_new == good.validation.rank1


def test_nothing_is_compared_on_people_whom_either_has_seen(good, mislabelled, extractor):
    assert compare(mislabelled, good, drawn_dataset(70), extractor) is None
