import numpy as np
import pytest

from reidserve.cues.networks.table import TRANSFORMER
from reidserve.errors import TooFewLabelsError
from reidserve.matching.cues import embedding
from reidserve.matching.learning.fine_tuning import train_with_fine_tuning
from reidserve.matching.presets import Group, Preset
from reidserve.matching.saving import load, save
from reidserve.nets import training as net_training
from reidserve.nets.training import Schedule
from tests.drawn import drawn_dataset

SCHEDULE = Schedule(rounds=3, steps=1, learning_rate=1e-3, people_a_batch=2)


def preset_of(descriptor):
    groups = {"net": Group(embedding("net", descriptor, heads=3), learned=False)}
    return Preset("net", groups, {"all": ("net",)}, dcia_weights=(0,), validation_share=0.25)


@pytest.fixture(scope="module", params=["fusion", "fast-transformer-1/embedding"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def dataset():
    return drawn_dataset(24)


@pytest.fixture(scope="module")
def trained(name, dataset, extractor, tmp_path_factory):
    checkpoint = tmp_path_factory.mktemp("tuning") / "net.pt"
    return train_with_fine_tuning(
        dataset, preset_of(name), extractor, checkpoint, schedule=SCHEDULE
    )


def test_the_model_carries_its_own_net_and_leaves_the_shipped_one(
    name, trained, dataset, extractor
):
    crops = dataset.crops[:2]
    shipped, tuned = (
        each.extract(crops, 2, [name])[name]
        for each in (extractor, extractor.tuned(trained.matcher.tuned))
    )
    assert np.abs(shipped - tuned).max() > 1e-3
    loaded = load(save(trained.matcher))
    assert loaded.reduction_id == trained.matcher.reduction_id
    np.testing.assert_array_equal(
        loaded.describe(crops, extractor), trained.matcher.describe(crops, extractor)
    )


def test_the_net_does_not_see_the_held_out_people(trained):
    assert (len(trained.trial.people), trained.validation.people) == (18, 6)


def test_a_broken_run_resumes_to_the_same_weights(
    name, trained, dataset, extractor, tmp_path, monkeypatch
):
    def stop(stage, done):
        if done > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_with_fine_tuning(
            dataset, preset_of(name), extractor, tmp_path / "net.pt", stop, SCHEDULE
        )
    seen, augment = [], net_training.augment
    monkeypatch.setattr(net_training, "augment", lambda *given: seen.append(1) or augment(*given))
    resumed = train_with_fine_tuning(
        dataset, preset_of(name), extractor, tmp_path / "net.pt", schedule=SCHEDULE
    )
    assert len(seen) == 2 * net_training.SHOTS
    for part, weights in trained.matcher.tuned.tensors.items():
        np.testing.assert_allclose(resumed.matcher.tuned.tensors[part], weights, atol=1e-3)


def test_too_few_people_are_refused(extractor, tmp_path):
    with pytest.raises(TooFewLabelsError, match="Fine-tuning needs 16 people"):
        train_with_fine_tuning(
            drawn_dataset(10), preset_of("fusion"), extractor, tmp_path / "net.pt"
        )


def test_the_number_of_steps_is_bounded():
    many, more = (Schedule.for_fine_tuning(TRANSFORMER, images) for images in (10**5, 10**7))
    assert many == more
