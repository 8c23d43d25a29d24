import numpy as np
import pytest

from reidserve.cues import fusion_training
from reidserve.cues.fusion_training import Schedule
from reidserve.errors import TooFewLabelsError
from reidserve.matching.cues import embedding
from reidserve.matching.fine_tuning import train_with_fine_tuning
from reidserve.matching.presets import Group, Preset
from reidserve.matching.saving import load, save
from tests.drawn import drawn_dataset

GROUPS = {"fusion": Group(embedding("fusion", "fusion", heads=3), learned=False)}
PRESET = Preset("net", GROUPS, {"all": ("fusion",)}, dcia_weights=(0,), validation_share=0.25)
SCHEDULE = Schedule(rounds=3, steps=1, learning_rate=1e-3, small_share=1)


@pytest.fixture(scope="module")
def dataset():
    return drawn_dataset(24)


@pytest.fixture(scope="module")
def trained(dataset, extractor, tmp_path_factory):
    checkpoint = tmp_path_factory.mktemp("tuning") / "net.pt"
    return train_with_fine_tuning(dataset, PRESET, extractor, checkpoint, schedule=SCHEDULE)


def test_the_model_carries_its_own_net_and_leaves_the_shipped_one(trained, dataset, extractor):
    crops = dataset.crops[:2]
    shipped, tuned = (
        each.extract(crops, 2, ["fusion"])["fusion"]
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
    trained, dataset, extractor, tmp_path, monkeypatch
):
    def stop(stage, done):
        if done > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_with_fine_tuning(dataset, PRESET, extractor, tmp_path / "net.pt", stop, SCHEDULE)
    seen, augment = [], fusion_training.augment
    monkeypatch.setattr(
        fusion_training, "augment", lambda *given: seen.append(1) or augment(*given)
    )
    resumed = train_with_fine_tuning(
        dataset, PRESET, extractor, tmp_path / "net.pt", schedule=SCHEDULE
    )
    assert len(seen) == fusion_training.BATCH
    for name, weights in trained.matcher.tuned.tensors.items():
        np.testing.assert_allclose(resumed.matcher.tuned.tensors[name], weights, atol=1e-3)


def test_too_few_people_are_refused(extractor, tmp_path):
    with pytest.raises(TooFewLabelsError, match="Fine-tuning needs 16 people"):
        train_with_fine_tuning(drawn_dataset(10), PRESET, extractor, tmp_path / "net.pt")


def test_the_number_of_steps_is_bounded():
    assert Schedule.for_fine_tuning(100_000) == Schedule.for_fine_tuning(10_000_000)
