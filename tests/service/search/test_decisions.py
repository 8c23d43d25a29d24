from io import BytesIO

import pytest

from reidserve.datasets.records import ImageLabels
from reidserve.matching.matcher import Matcher
from reidserve.nets.training import Schedule
from reidserve.service.galleries import galleries
from reidserve.service.ingest import uploads
from reidserve.service.limits import IncomingFile
from reidserve.service.models import models, switching, training
from reidserve.service.search import search
from reidserve.service.search.verification import verify
from reidserve.storage.index.selection import Filters
from tests.api.helpers import figure


def file(person, camera):
    return IncomingFile("a.png", BytesIO(figure(person, camera, 0)))


def enrol(context, gallery, people, camera, names=None):
    galleries.ensure(context, gallery)
    labels = [ImageLabels(identity=str(name), camera=str(camera)) for name in names or people]
    uploads.upload(
        context, gallery, [(file(p, camera), own) for p, own in zip(people, labels, strict=True)]
    )


@pytest.fixture(scope="module")
def job(context, run):
    """Trains on one gallery, and switches another that holds other people."""
    for camera in (0, 1):
        enrol(context, "taught", range(300, 348), camera)
        enrol(context, "watched", range(400, 416), camera)
    return run(training.start(context, ["taught"], activate_on=["watched"]))


def ask(context, person, gallery="watched", **options):
    query = search.Query(5, Filters(cameras=["1"]), **options)
    return search.search(context, gallery, [file(person, 0)], query)


def test_a_model_that_is_no_worse_is_switched_to_and_the_job_says_why(context, job):
    (activation,) = job.activations
    assert (activation["gallery"], activation["switches"]) == ("watched", True)
    assert activation["comparison"]["people"] == 16
    assert 0.3 < models.get(context, job.model_id)[0].validation.accepted_share <= 1
    assert galleries.get(context, "watched").model_id == job.model_id


def test_enrolled_people_match_and_strangers_mostly_do_not(context, job):
    known = [ask(context, person) for person in range(400, 410)]
    strangers = [ask(context, person) for person in range(500, 510)]
    assert sum(answer.decision == "match" for answer in known) >= 7
    assert sum(answer.decision == "no_match" for answer in strangers) >= 7
    for answer in known + strangers:
        assert answer.threshold.people == 16
        assert [r.match for r in answer.results] == [
            r.score >= answer.threshold.score for r in answer.results
        ]
        assert all(0 <= result.probability <= 1 for result in answer.results)


def test_a_stricter_rate_raises_the_threshold_past_what_was_measured(context, job):
    loose, strict = (ask(context, 400, false_match_rate=rate).threshold for rate in (0.5, 1e-4))
    assert strict.score > loose.score
    assert (loose.extrapolated, strict.extrapolated) == (False, True)


def test_unlabelled_tracks_and_images_count_as_people(context, job, run, gallery):
    run(switching.start(context, gallery.name, job.model_id))
    assert ask(context, 0, gallery.name).decision == "no_match"
    labels = [{"identity": "a"}, {"identity": "a"}, {"track_id": "1"}, {"track_id": "1"}, {}, {}]
    files = [(file(n, 1), ImageLabels(camera="1", **own)) for n, own in enumerate(labels)]
    uploads.upload(context, gallery.name, files)
    assert ask(context, 0, gallery.name).threshold.people == 4


def test_verify_tells_one_person_from_two_in_either_order(context, job):
    same, swapped, other = (
        verify(context, [file(*first), file(*second)], 0.05, "watched")
        for first, second in (((400, 0), (400, 1)), ((400, 1), (400, 0)), ((400, 0), (401, 1)))
    )
    assert (same.decision, other.decision) == ("match", "no_match")
    assert same.probability > 0.5 > other.probability
    assert swapped.score == pytest.approx(same.score, abs=1e-3)


@pytest.mark.parametrize("force", [False, True])
def test_a_clearly_worse_model_is_kept_but_switched_to_only_by_force(
    context, job, run, force, monkeypatch
):
    monkeypatch.setattr("reidserve.matching.learning.training.MOST_PEOPLE_WITH_PRIOR", 0)
    name = f"muddled-{force}"
    enrol(context, name, range(600, 604), 0)
    enrol(context, name, range(600, 604), 1, names=[601, 602, 603, 600])
    muddled = run(training.start(context, [name], activate_on=["watched"], force=force))
    (activation,) = muddled.activations
    serving = galleries.get(context, "watched").model_id
    run(switching.start(context, "watched", job.model_id))
    assert (muddled.state, activation["switches"]) == ("succeeded", force)
    assert activation["comparison"]["clearly_worse"]
    assert serving == (muddled.model_id if force else job.model_id)


def test_a_first_training_on_four_people_switches(context, run, add, gallery):
    add(gallery, range(4))
    add(gallery, range(4), shot=1)
    job = run(training.start(context, [gallery.name], activate_on=[gallery.name]))
    assert "too few people" in job.activations[0]["reason"]
    assert galleries.get(context, gallery.name).model_id == job.model_id


def test_a_fine_tuning_job_stores_its_net_and_leaves_no_checkpoint(context, run, monkeypatch):
    quick = Schedule(rounds=1, steps=1, learning_rate=1e-4, people_a_batch=2)
    monkeypatch.setattr(Schedule, "for_fine_tuning", lambda *_: quick)
    for camera in (0, 1):
        enrol(context, "tuned", range(700, 724), camera)
    job = run(training.start(context, ["tuned"], activate_on=["tuned"], fine_tune=True))
    assert context.matcher(job.model_id).tuned is not None
    assert ask(context, 700, "tuned").results[0].identity == "700"
    assert not list(context.settings.data_dir.glob("checkpoint*"))


def walk(context, gallery, person, track_id, shots, camera=1):
    labels = ImageLabels(camera="1", track_id=track_id)
    files = [(IncomingFile("a.png", BytesIO(figure(person, camera, n))), labels) for n in shots]
    return uploads.upload(context, gallery, files)


@pytest.fixture
def watched(context, job, run, gallery):
    """A calibrated gallery of eight people."""
    run(switching.start(context, gallery.name, job.model_id))
    enrol(context, gallery.name, range(400, 408), 1)
    return gallery.name


def test_a_persons_unlabelled_tracks_do_not_compete(context, watched):
    walk(context, watched, 408, "first", range(2))
    [alone] = ask(context, 408, watched, group_by="track").results[:1]
    for track in ("second", "third"):
        walk(context, watched, 408, track, range(2))
    results = ask(context, 408, watched, group_by="track").results[:3]
    assert {result.track_id for result in results} == {"first", "second", "third"}
    for result in results:
        assert result.match
        assert result.probability == pytest.approx(alone.probability, abs=0.06)


def test_a_long_track_changes_no_other_decision(context, watched, monkeypatch):
    monkeypatch.setattr(Matcher, "shortlist", 9)
    monkeypatch.setattr(search, "SMALL_GALLERY", 9)

    def verdicts():
        answers = [ask(context, person, watched) for person in range(400, 404)]
        return [(a.threshold.score, a.results[0].probability, a.decision) for a in answers]

    walk(context, watched, 408, "long", [0])
    before = verdicts()
    walk(context, watched, 408, "long", [0, 1, 2] * 10)
    for now, then in zip(verdicts(), before, strict=True):
        assert now == pytest.approx(then, abs=1e-3)
    short, long = (
        search.search(context, watched, [file(408, 0)], search.Query(top_k)) for top_k in (1, 50)
    )
    assert (short.results, short.threshold) == (long.results[:1], long.threshold)
    assert len(long.results) == 39
    assert len({result.probability for result in long.results if result.track}) == 1


def test_one_lookalike_frame_does_not_make_its_track_a_match(context, watched):
    walk(context, watched, 500, "stranger", range(5))
    [stray] = walk(context, watched, 408, "stranger", [0], camera=0)
    answer = ask(context, 408, watched)
    first = answer.results[0]
    assert first.image_id == stray.id
    assert first.track_score < answer.threshold.score < first.score
    assert not first.match
