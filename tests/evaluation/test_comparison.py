from dataclasses import replace

import numpy as np
import pytest

from reidserve.datasets.labels import Labels
from reidserve.evaluation.comparison import Describer, compare, rank1_among
from reidserve.evaluation.verdict import Rival, verdict
from reidserve.matching.learning.training import Trained, train
from tests.drawn import drawn_dataset, quick_preset

EVERYONE = drawn_dataset(90)
NOBODY = np.empty(0, np.int64)


def only(people, shifted=False):
    person = EVERYONE.labels.person.copy()
    person[~np.isin(person, people)] = -1
    if shifted:
        person[2 * np.array(people)] = np.roll(people, 1)
    return replace(EVERYONE.labels, person=person)


@pytest.fixture(scope="module")
def learn(extractor):
    def described(labels):
        dataset = replace(EVERYONE, labels=labels)
        return Describer(dataset, train(dataset, quick_preset(), extractor), extractor)

    return described


@pytest.fixture(scope="module")
def good(learn):
    return learn(only(range(60)))


@pytest.fixture(scope="module")
def mislabelled(learn):
    return learn(only(range(82, 90), shifted=True))


def test_a_model_of_wrong_labels_is_clearly_worse(good, mislabelled):
    worse = compare(mislabelled, good.new, only(range(50, 82)), 16)
    assert (worse.people, worse.clearly_worse, worse.by_trial) == (22, True, False)
    better = compare(good, mislabelled.new, only(range(50, 82)), 16)
    assert (better.rank1, better.clearly_worse) == (worse.rank1[::-1], False)


def test_the_trial_model_stands_in_on_the_training_gallery(good, mislabelled):
    ranks = compare(good, mislabelled.new, only(range(60)), 16)
    assert (ranks.people, ranks.by_trial) == (30, True)
    # The comparison rounds vectors to half precision, which can turn one of the 60 probes.
    assert ranks.rank1[0] == pytest.approx(good.new.validation.rank1, abs=1.01 / 60)


def test_nothing_is_compared_on_people_whom_either_has_seen(good, mislabelled):
    assert compare(mislabelled, good.new, only(range(70)), 16) is None


def test_seen_images_are_recognised_under_other_labels(good, mislabelled):
    renamed = Labels.of(EVERYONE.labels.person + 1000, EVERYONE.labels.camera)
    assert compare(mislabelled, good.new, renamed, 16).people == 22


def test_wrong_labels_compare_nothing(good):
    assert compare(good, good.new, only(range(60, 90), shifted=True), 16) is None


@pytest.mark.parametrize(
    ("size", "cmc", "expected"),
    [(4, [0.5, 1], 0.5), (2, [0.5, 1], 0.5 + 0.5 * 2 / 3), (2, [0.25], 0.5)],
    ids=["same size", "smaller", "chance, from a cut curve"],
)
def test_rank1_is_converted_to_a_smaller_gallery(size, cmc, expected):
    assert rank1_among(size, cmc, people=4) == pytest.approx(expected)


def judged(describer, current, labels, builtin):
    return verdict(describer, quick_preset(), current, Rival("built-in", builtin), [labels])


def test_a_model_is_held_against_chance(good, mislabelled):
    validation = good.new.validation.model_copy(update={"rank1": 0.08, "cmc": [0.08, 0.1]})
    guessing = replace(good, new=replace(good.new, validation=validation))
    found = judged(guessing, None, only(range(60)), mislabelled.new)
    assert (found.passes, "chance" in found.finding) == (False, True)


def test_a_model_is_held_against_the_builtin_one_too(good, mislabelled):
    current = Rival("old", replace(mislabelled.new, people=np.arange(90)), "other", 8)
    found = judged(mislabelled, current, only(range(60, 82)), good.new)
    assert (found.passes, found.fair) == (False, None)
    assert "Clearly worse" in found.finding
    assert "built-in" in found.finding


@pytest.mark.parametrize(("validated", "passes"), [(1.0, False), (0.1, True)])
def test_without_a_fair_comparison_the_current_validation_decides(
    good, mislabelled, validated, passes
):
    """The current model wins on these people, but it may have seen them."""
    validation = good.new.validation.model_copy(update={"cmc": [validated]})
    current = Rival("old", Trained(good.new.matcher, NOBODY, validation), "quick", 8, False)
    found = judged(mislabelled, current, only(range(40)), mislabelled.new)
    assert (found.passes, found.fair) == (passes, None)
    assert "own validation" in found.finding
