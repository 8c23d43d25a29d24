"""Decisions hold for poor crops, and a result's verdict is its own."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.datasets.synthetic import draw_person, png_bytes
from reidserve.imaging.geometry import resize
from reidserve.matching.saving import load
from reidserve.service import lookup
from reidserve.service.galleries import galleries
from reidserve.service.ingest import uploads
from reidserve.service.limits import IncomingFile
from reidserve.service.models import switching, training
from reidserve.service.models.older_models import made_safe
from reidserve.service.search import search
from reidserve.service.search.verification import verify
from reidserve.storage.galleries import descriptors, images
from reidserve.storage.index.selection import Filters
from reidserve.storage.models import models

ENROLLED, POOR, STRANGERS = range(1100, 1130), range(1130, 1140), range(1200, 1220)
SPOILT = {
    "grey": lambda crop: crop.mean(axis=2, keepdims=True).astype(np.uint8).repeat(3, axis=2),
    "dark": lambda crop: crop // 6,
    "tiny": lambda crop: resize(crop, 16, 8),
}


def file(crop):
    return IncomingFile("a.png", BytesIO(png_bytes(crop)))


def store(context, gallery, crops, **labels):
    return uploads.upload(context, gallery, [(file(c), ImageLabels(**labels)) for c in crops])


def enrol(context, gallery, people, camera):
    galleries.ensure(context, gallery)
    labels = (ImageLabels(identity=str(person), camera=str(camera)) for person in people)
    files = (file(draw_person(person, camera)) for person in people)
    uploads.upload(context, gallery, list(zip(files, labels, strict=True)))


def ask(context, gallery, crop, top_k=5, **options):
    return search.search(context, gallery, [file(crop)], search.Query(top_k, **options))


@pytest.fixture(scope="module")
def model(context, run):
    for camera in (0, 1):
        enrol(context, "good crops", range(1000, 1060), camera)
    return run(training.start(context, ["good crops"], "fast")).model_id


@pytest.fixture
def site(context, run, model, gallery):
    run(switching.start(context, gallery.name, model))
    enrol(context, gallery.name, ENROLLED, 1)
    return gallery.name


@pytest.mark.parametrize("flaw", SPOILT)
def test_strangers_who_are_poor_alike_do_not_match_and_the_answer_warns(context, site, flaw):
    spoil = SPOILT[flaw]
    store(context, site, [spoil(draw_person(person, 1)) for person in POOR])
    probes = [file(spoil(draw_person(person, 0))) for person in STRANGERS]
    answers = [each.answer for each in search.search_batch(context, site, probes, search.Query(1))]
    assert sum(answer.decision == "match" for answer in answers) <= 2
    assert all(flaw in [warning.code for warning in answer.warnings] for answer in answers)


@pytest.mark.parametrize("model_id", ["its own", "one whose images are gone"])
def test_a_model_stored_without_compensation_gets_one(context, model, model_id):
    trained = context.matcher(model)
    older = replace(trained, ranker=replace(trained.ranker, compensation=None))
    named = model if model_id == "its own" else model_id
    safe = made_safe(context.database, context.extractor, named, older)
    if named == model:
        with context.database.reading() as connection:
            stored = load(models.files(connection, model)).ranker.compensation
        np.testing.assert_array_equal(stored.weights, safe.ranker.compensation.weights)
    left, right = (
        older.describe([SPOILT["grey"](draw_person(p, camera)) for p in people], context.extractor)
        for people, camera in ((STRANGERS, 0), (POOR, 1))
    )
    threshold = older.calibration.threshold(0.05, 1, 1).score
    assert np.mean(older.pair_scores(left, right) >= threshold) > 0.3
    assert np.mean(safe.pair_scores(left, right) >= threshold) < 0.1


@pytest.mark.parametrize(
    "picture",
    [np.zeros((128, 48, 3), np.uint8), np.hstack([draw_person(p, 0) for p in range(6)])],
    ids=["black", "frame"],
)
def test_what_is_no_person_matches_nothing_not_even_itself(context, site, picture):
    first, _ = store(context, site, [picture, picture])
    stored = search.search_stored(context, site, str(first.id), search.Query(5))
    pair = verify(context, [file(picture), file(picture)], 0.05, site)
    for told in (first, stored, pair, ask(context, site, picture)):
        assert [warning.code for warning in told.warnings] == ["not_a_person"]
    assert (stored.decision, pair.decision, pair.probability) == ("no_match", "no_match", 0)
    assert not any(result.match for result in ask(context, site, picture).results)


def test_each_score_is_the_one_that_verify_gives(context, site, run):
    """The built-in model aggregates three lists, so its order is not that of its scores."""
    run(switching.start(context, site, "generic-1"))
    for person in STRANGERS:
        probe = draw_person(person, 0)
        results = ask(context, site, probe, top_k=20).results
        if (np.diff([result.score for result in results]) > 0).any():
            break
    else:
        pytest.fail("aggregation never disagreed with the scores")
    pairs = ([file(probe), file(draw_person(int(r.identity), 1))] for r in results)
    verified = [verify(context, each, 0.05, site).score for each in pairs]
    assert [result.score for result in results] == pytest.approx(verified, abs=0.01)


def add_track(context, name, model, person, frames=600):
    """Copies of one frame, which need not be described one by one."""
    crop, matcher = draw_person(person, 1, 1), context.matcher(model)
    labels = ImageLabels(identity=str(person), camera="1", track_id="7")
    new = [images.NewImage("a.png", "image/png", png_bytes(crop), labels)] * frames
    vectors = matcher.describe([crop], context.extractor).repeat(frames, axis=0)
    with context.database.writing() as connection:
        ids = images.add(connection, lookup.gallery_to_change(connection, name), new)
        descriptors.add(connection, matcher.reduction_id, ids, vectors)


def test_a_long_track_changes_nobody_elses_verdict_whatever_top_k_is(context, site, model):
    def verdicts(person, top_k):
        answer = ask(context, site, draw_person(person, 0), top_k, group_by="identity")
        own = {r.identity: (r.score, r.probability, r.match) for r in answer.results}
        return answer.threshold.score, own

    before = {person: verdicts(person, 30) for person in ENROLLED[:4]}
    add_track(context, site, model, ENROLLED[0])
    for person, (threshold, expected) in before.items():
        now, found = verdicts(person, 30)
        assert now == pytest.approx(threshold, abs=1e-3)
        for name in map(str, ENROLLED[1:]):
            assert found[name] == pytest.approx(expected[name], abs=1e-3)
        [(first, verdict)] = verdicts(person, 1)[1].items()
        assert verdict == found[first]


def test_a_camera_that_the_gallery_lacks_is_named(context, site):
    answer = ask(context, site, draw_person(0, 0), filters=Filters(cameras=["1", "dor"]))
    [warning] = answer.warnings
    assert (warning.code, "'dor'" in warning.message) == ("unknown_camera", True)
