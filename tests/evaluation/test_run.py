from dataclasses import replace

import numpy as np
import pytest

from reidserve.datasets.dataset import FixedSplit
from reidserve.errors import TooFewLabelsError
from reidserve.evaluation import html, ranking, run
from reidserve.evaluation.described import Described
from reidserve.evaluation.ranking import rank_gallery
from reidserve.evaluation.spoilt_crops import SpoiltCrops
from reidserve.matching.matcher import Matcher
from reidserve.progress import silent
from tests.drawn import drawn_dataset, quick_preset


@pytest.fixture(scope="module")
def dataset():
    return drawn_dataset(48, shots=2)


@pytest.fixture(scope="module")
def described(dataset, extractor):
    return Described.of(dataset, quick_preset().descriptors, extractor, silent)


def orders(described, split):
    matcher = described.train(split, quick_preset()).matcher
    return np.array(list(rank_gallery(matcher, *described.test_vectors(split, matcher))))


def test_a_split_follows_the_published_protocol(described):
    split, labels = described.split(3), described.labels
    people = np.random.default_rng(3).permutation(48)
    assert set(labels.person[split.train]) == set(people[:24])
    assert labels.person[split.probes].tolist() == sorted(people[24:])
    assert labels.person[split.gallery].tolist() == sorted(people[24:])
    assert set(labels.camera[split.probes]) == {0}
    assert set(labels.camera[split.gallery]) == {1}


def test_rankings_do_not_depend_on_test_labels(described):
    split, person = described.split(0), described.labels.person.copy()
    tested = np.setdiff1d(np.arange(len(person)), split.train)
    person[tested] = np.random.default_rng(0).permutation(person[tested])
    shuffled = replace(described, labels=replace(described.labels, person=person))
    np.testing.assert_array_equal(orders(shuffled, split), orders(described, split))


def test_a_ranking_does_not_depend_on_the_other_probes(described):
    split = described.split(0)
    together = orders(described, split)
    for probe in (0, 17):
        # The other probes leave the data altogether, not only the list of probes.
        features = {name: matrix.copy() for name, matrix in described.features.items()}
        for name in ("hog", "siltp", "hsv_marginal", "lab_marginal"):
            features[name][np.delete(split.probes, probe)] = np.nan
        alone = replace(split, probes=split.probes[[probe]])
        np.testing.assert_array_equal(
            orders(replace(described, features=features), alone)[0], together[probe]
        )


def test_a_large_gallery_is_ranked_whole_through_the_shortlist(described, monkeypatch):
    split = described.split(0)
    exhaustive = orders(described, split)
    monkeypatch.setattr(ranking, "SMALL_GALLERY", 12)
    monkeypatch.setattr(Matcher, "shortlist", 12)
    shortlisted = orders(described, split)
    assert (np.sort(shortlisted) == np.arange(24)).all()
    assert np.mean(shortlisted[:, 0] == exhaustive[:, 0]) >= 0.8


def test_a_report_has_each_split_with_and_without_post_ranking(dataset, extractor):
    report = run.evaluate(replace(dataset, name="<b>"), quick_preset(), extractor, splits=2)
    assert (report.images, report.people, report.cameras, report.probes) == (192, 48, 2, 24)
    assert list(report.results) == ["as served", "without post-ranking"]
    served = report.results["as served"]
    assert served.mean.cmc[0] == pytest.approx(np.mean([s.cmc[0] for s in served.splits]))
    assert served.mean.cmc[0] > 0.4
    page = html.render(report)
    assert "<svg" in page
    assert "&lt;b&gt;" in page


def test_shared_spoilt_crops_come_from_a_splits_training_images_alone(
    dataset, described, extractor
):
    rows, read = np.arange(40, 176), set()
    matcher = described.train(replace(described.split(0), train=rows), quick_preset()).matcher

    class Watched(list):
        def __getitem__(self, image):
            read.add(image)
            return super().__getitem__(image)

    spoilt = SpoiltCrops(described, Watched(dataset.crops), extractor)
    compensation = spoilt.compensate(matcher, rows).ranker.compensation
    assert read <= set(described.images[rows])
    good = dataset.crops[:8]
    dark, plain = (
        compensation.poorness(matcher.blocks(matcher.describe(crops, extractor)))
        for crops in ([crop // 8 for crop in good], good)
    )
    assert (dark, plain) == (1, 0)
    read.clear()
    spoilt.compensate(matcher, rows)
    assert not read


def test_a_prescribed_split_is_used_once(dataset, extractor):
    images = np.arange(192)
    probes = images[96::4]
    fixed = replace(dataset, fixed_split=FixedSplit(images[:96], probes, images[96:]))
    report = run.evaluate(fixed, quick_preset(), extractor)
    assert (report.probes, report.gallery) == (24, 96)
    (figures,) = report.results["as served"].splits
    # Each probe is in the gallery itself. Were its own camera not left out, all would be found.
    assert 0.2 < figures.mean_average_precision < 1


def test_too_few_people_are_refused(extractor):
    with pytest.raises(TooFewLabelsError, match="at least 8 people"):
        run.evaluate(drawn_dataset(6), quick_preset(), extractor)
