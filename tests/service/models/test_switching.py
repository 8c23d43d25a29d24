"""A switch, with other work put between its steps."""

from dataclasses import replace
from datetime import timedelta

import pytest

from reidserve.matching.matcher import Matcher
from reidserve.service.galleries import galleries
from reidserve.service.jobs import jobs
from reidserve.service.models import handover, switching, warm_up
from reidserve.service.privacy import erasure
from reidserve.service.search import index_refresh, search
from reidserve.storage.galleries import descriptors
from reidserve.storage.models import switches
from reidserve.storage.tables import now


def found(context, gallery):
    answer = search.search_crops(context, gallery.name, [warm_up.drawn_probe()], search.Query(50))
    return answer.model_id, sorted(int(result.image_id) for result in answer.results)


def interrupted(context, interruption):
    """A context in which something happens as soon as a model is first asked for."""
    pending = [interruption]

    def matcher(model_id):
        if pending:
            pending.pop()()
        return context.matcher(model_id)

    return replace(context, matcher=matcher)


@pytest.fixture
def job(context, gallery, trained):
    return switching.start(context, gallery.name, trained.model_id)


def test_the_old_model_serves_while_images_come_and_go(context, gallery, job, add):
    ids = add(gallery, [0, 1])

    def meanwhile(stage, done):
        erasure.erase_image(context, gallery.name, str(ids.pop(0)))
        ids.extend(add(gallery, [2]))
        assert found(context, gallery) == (gallery.model_id, ids)

    switching.switch_galleries(context, job, meanwhile)
    assert found(context, gallery) == (job.model_id, ids)


def test_an_upload_that_a_switch_overtakes_is_described_again(context, gallery, job, add, run):
    ids = add(gallery, [0], through=interrupted(context, lambda: run(job)))
    assert found(context, gallery) == (job.model_id, ids)


def test_a_search_that_a_switch_overtakes_starts_over(context, gallery, job, add, run):
    ids = add(gallery, [0])
    assert found(interrupted(context, lambda: run(job)), gallery) == (job.model_id, ids)


def test_a_rollback_describes_only_the_images_added_since(context, gallery, job, add, run):
    old = add(gallery, [0])
    run(job)
    new = add(gallery, [1])
    reduction_id = context.matcher(gallery.model_id).reduction_id
    with context.database.reading() as connection:
        assert descriptors.undescribed(connection, [gallery.id], reduction_id) == new
    run(switching.start(context, gallery.name, gallery.model_id))
    assert found(context, gallery) == (gallery.model_id, old + new)


def test_a_switch_waits_until_the_server_has_its_index(context, gallery, job, add, monkeypatch):
    ids = add(gallery, [0, 1])
    monkeypatch.setattr(switching, "SMALL_GALLERY", 1)
    steps = [lambda: None, handover.IndexPrebuilder(context).prepare]

    def meanwhile(stage, done):
        if stage == "indexing the gallery":
            assert found(context, gallery) == (gallery.model_id, ids)
            steps.pop(0)()
            index_refresh.prune(context)

    switching.switch_galleries(context, job, meanwhile)
    assert not steps
    index_refresh.prune(context)
    assert context.indexes.held((gallery.id, gallery.model_id)) is None
    monkeypatch.delattr(Matcher, "index_vectors")
    assert found(context, gallery) == (job.model_id, ids)


def test_a_switch_waits_for_a_hold_until_it_runs_out(context, job):
    lengths = [timedelta(hours=1), timedelta(hours=1), timedelta(0)]

    def hold(stage, done):
        with context.database.writing() as connection:
            switches.hold(connection, job.id, "slow", now() + lengths.pop(0))

    handover.await_servers(context, job, hold)
    assert not lengths


def test_a_cancelled_switch_cannot_flip_the_gallery(context, gallery, job, add):
    add(gallery, [0])
    with pytest.raises(jobs.JobEndedError):
        switching.switch_galleries(context, job, lambda *_: jobs.cancel(context, str(job.id)))
    assert galleries.get(context, gallery.name).model_id == gallery.model_id
