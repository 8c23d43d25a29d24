from dataclasses import replace

import numpy as np
import pytest

from reidserve.matching.learning import sample, training
from reidserve.matching.learning.earlier_pca import EarlierPca
from reidserve.matching.learning.training import train
from tests.drawn import drawn_dataset, quick_preset

PRESET = quick_preset(dcia_weights=(0,), validation_share=0)


@pytest.fixture(scope="module")
def earlier(extractor):
    trained = train(drawn_dataset(24), PRESET, extractor)
    return EarlierPca(trained.matcher.reduction, trained.pca_images)


@pytest.fixture
def is_kept(earlier, extractor):
    def check(dataset, preset=PRESET):
        trained = train(dataset, preset, extractor, earlier=earlier)
        return trained.matcher.reduction is earlier.reduction

    return check


def test_the_trial_model_has_a_pca_without_the_held_out_people(earlier, extractor):
    dataset = drawn_dataset(30)
    trained = train(dataset, replace(PRESET, validation_share=0.5), extractor, earlier=earlier)
    assert trained.matcher.reduction is earlier.reduction
    assert trained.pca_images.tolist() == list(range(48))
    assert trained.trial.matcher.reduction_id != trained.matcher.reduction_id
    assert set(dataset.labels.person[trained.trial.pca_images]) <= set(trained.trial.people)
    assert len(trained.trial.people) == trained.validation.people == 15


def test_a_site_beyond_the_bounds_keeps_its_pca_and_names_its_people(
    earlier, extractor, monkeypatch
):
    monkeypatch.setattr(sample, "MOST_IMAGES", 80)
    monkeypatch.setattr(training, "MOST_PCA_IMAGES", 48)
    trained = train(drawn_dataset(200), PRESET, extractor, earlier=earlier)
    assert trained.matcher.reduction is earlier.reduction
    assert set(range(24)) < set(trained.people)


def test_over_a_quarter_more_people_need_a_new_pca(is_kept):
    assert is_kept(drawn_dataset(30))
    assert not is_kept(drawn_dataset(31))


def test_other_cues_need_a_new_pca(is_kept):
    groups = {"C1": PRESET.groups["C1"]}
    other = replace(PRESET, groups=groups, representations={"C1": ("C1",)})
    assert not is_kept(drawn_dataset(24), other)


def test_new_images_in_another_light_need_a_new_pca(is_kept):
    dataset = drawn_dataset(30)
    at_dusk = [(crop * [0.6, 0.3, 0.2]).astype(np.uint8) for crop in dataset.crops[48:]]
    assert not is_kept(replace(dataset, crops=[*dataset.crops[:48], *at_dusk]))
