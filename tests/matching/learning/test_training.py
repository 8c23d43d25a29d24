from dataclasses import replace

import numpy as np
import pytest

from reidserve.cues import fingerprints
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.errors import TooFewLabelsError
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.learning.fitting import PRIOR
from reidserve.matching.learning.sample import MOST_IMAGES, training_images
from reidserve.matching.learning.training import divide, train
from reidserve.matching.presets import PRESET_NAMES, preset
from tests.drawn import drawn_dataset, quick_preset


def rank1(matcher, extractor, people):
    vectors = matcher.describe(drawn_dataset(people).crops, extractor)
    probes, gallery = vectors[::2], vectors[1::2]
    return np.mean([matcher.rank(p[None], gallery).order[0] == i for i, p in enumerate(probes)])


def test_a_model_finds_people_it_has_not_seen(extractor):
    trained = train(drawn_dataset(60), quick_preset(), extractor)
    assert trained.people.tolist() == list(range(60))
    assert (trained.validation.separation, trained.validation.people) == ("cameras", 30)
    assert rank1(trained.matcher, extractor, range(100, 130)) > 0.5


@pytest.mark.parametrize("research_weights", [True, False])
@pytest.mark.parametrize("name", PRESET_NAMES)
def test_every_preset_trains_on_a_handful_of_people(extractor, name, research_weights):
    trained = train(
        drawn_dataset(5), preset(name, Sources(research_weights=research_weights)), extractor
    )
    vectors = trained.matcher.describe(drawn_dataset(range(10, 13)).crops, extractor)
    assert np.isfinite(trained.matcher.rank(vectors[:1], vectors[1:]).scores).all()
    assert trained.validation is None
    terms = {each["terms"] for each in trained.matcher.provenance["weights"].values()}
    assert (terms == {"Apache-2.0"}) == (not research_weights)


def test_images_without_cameras_train_but_do_not_validate(extractor):
    dataset = drawn_dataset(20)
    trained = train(
        replace(dataset, labels=Labels.of(dataset.labels.person)), quick_preset(), extractor
    )
    assert len(trained.people) == 20
    assert trained.validation is None


def test_tracks_validate_where_there_is_one_camera(extractor):
    dataset = drawn_dataset(20, cameras=1, shots=3)
    labels = replace(dataset.labels, track=np.arange(60))
    trained = train(replace(dataset, labels=labels), quick_preset(), extractor)
    assert trained.validation.separation == "tracks"


def test_copies_of_one_image_are_refused(extractor):
    dataset = drawn_dataset(8)
    copies = replace(dataset, crops=[crop for crop in dataset.crops[::2] for _ in range(2)])
    with pytest.raises(TooFewLabelsError, match="near-duplicates, and found 0"):
        train(copies, quick_preset(), extractor)


def test_three_people_are_refused_with_the_number_needed(extractor):
    with pytest.raises(TooFewLabelsError, match="at least 4 people"):
        train(drawn_dataset(3), quick_preset(), extractor)


def test_progress_rises_and_can_stop_the_work(extractor):
    shares = []
    train(drawn_dataset(16), quick_preset(), extractor, lambda _, done: shares.append(done))
    assert shares == sorted(shares)
    assert 0 <= shares[0] < 0.8 < shares[-1] <= 1

    def cancel(stage, done):
        if stage == "learning similarities":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(drawn_dataset(16), quick_preset(), extractor, cancel)


def test_a_large_site_is_sampled_and_unlabelled_images_are_left_out():
    rng = np.random.default_rng(0)
    labels = Labels.of(rng.integers(UNKNOWN, 5000, 100_000), rng.integers(6, size=100_000))
    images = training_images(labels)
    assert 0.9 * MOST_IMAGES < len(images) <= MOST_IMAGES
    assert UNKNOWN not in labels.person[images]


@pytest.mark.parametrize("research_weights", [True, False])
def test_few_labels_lean_on_the_built_in_model(extractor, research_weights):
    default = preset("default", Sources(research_weights=research_weights))
    matcher = train(drawn_dataset(5), default, extractor).matcher
    assert matcher.ranker.representations["all"][PRIOR] > 0.8
    assert matcher.calibration is None
    day_one = rank1(BUILTIN[default.prior](), extractor, range(100, 120))
    assert rank1(matcher, extractor, range(100, 120)) >= day_one - 0.051


def test_people_whom_the_shipped_net_has_seen_are_never_held_out(extractor, monkeypatch, tmp_path):
    dataset = drawn_dataset(60)
    thumbnails = extractor.extract(dataset.crops, 120, ["thumbnail"])["thumbnail"]
    np.save(tmp_path / "seen.npy", fingerprints.fingerprints(thumbnails[:80:2]))
    network = replace(fingerprints.NETWORKS[0], seen_images=tmp_path / "seen.npy")
    monkeypatch.setattr(fingerprints, "NETWORKS", [network])
    _, held_out = divide(thumbnails, dataset.labels, share=0.5)
    assert sorted(held_out.person) == list(range(40, 60))
