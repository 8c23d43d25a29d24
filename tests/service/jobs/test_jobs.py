import io
from dataclasses import replace
from typing import get_args

import pytest

from reidserve.records.jobs import JobKind
from reidserve.service.errors import BusyError
from reidserve.service.galleries import galleries, identities
from reidserve.service.ingest import imports
from reidserve.service.jobs import jobs
from reidserve.service.jobs.steps import CHUNKS, STEPS, Step
from reidserve.service.models import evaluations, switching, training
from reidserve.storage.jobs.arguments import CHUNK_RECORDS, JOB_RECORDS, SwitchArguments
from reidserve.storage.jobs.jobs import unfinished, update
from reidserve.storage.paging import PageRequest
from tests.api.helpers import figure
from tests.archives import zipped


@pytest.fixture
def job(context, gallery):
    return switching.start(context, gallery.name, gallery.model_id)


def test_a_full_queue_takes_a_job_again_once_one_is_cancelled(context, gallery, job):
    with context.database.reading() as connection:
        limit = {"max_queued_jobs": len(unfinished(connection))}
    full = replace(context, settings=context.settings.model_copy(update=limit))
    with pytest.raises(BusyError, match="REID_MAX_QUEUED_JOBS"):
        switching.start(full, gallery.name, gallery.model_id)
    jobs.cancel(full, str(job.id))
    assert switching.start(full, gallery.name, gallery.model_id).state == "queued"


def test_an_unexpected_error_fails_the_job_and_only_the_log_has_its_text(
    context, job, run, caplog, monkeypatch
):
    def work(*_):
        raise KeyError("internals")

    monkeypatch.setitem(STEPS, SwitchArguments, [Step("working", work)])
    ended = run(job)
    assert (ended.state, ended.stage) == ("failed", "working")
    assert "KeyError" in ended.error
    assert "internals" not in ended.error
    assert "internals" in caplog.text


def test_a_step_that_is_repeated_after_its_commit_changes_nothing(job, run):
    ended = run(job)
    assert ended.state == "succeeded"
    assert run(job) == ended


def test_every_kind_has_a_record_and_a_row():
    assert set(JOB_RECORDS) == set(get_args(JobKind))
    assert set(STEPS) == set(JOB_RECORDS.values())
    assert set(CHUNKS) == set(CHUNK_RECORDS.values())


def test_jobs_with_the_first_releases_arguments_run(context, gallery, add, run):
    def run_as_stored(job, **arguments):
        with context.database.writing() as connection:
            update(connection, job.id, arguments=arguments)
        ended = run(job)
        assert (ended.state, ended.error) == ("succeeded", None)
        return ended

    add(gallery, range(8))
    add(gallery, range(8), shot=1)
    archive = io.BytesIO(zipped({"Ada/a.png": figure(9)}))
    job = imports.start(context, gallery.name, archive)
    run_as_stored(job, gallery=gallery.id, labels="none", time_format=None)
    assert "Ada" not in {
        each.name for each in identities.page(context, gallery.name, PageRequest()).items
    }

    job = evaluations.start(context, gallery.name, "default", 5)
    run_as_stored(job, gallery=gallery.id, preset="fast", splits=1)

    flags = {"shared_identities": False, "force": True, "fine_tune": False}
    job = training.start(context, [gallery.name])
    job = run_as_stored(
        job, galleries=[gallery.id], preset="fast", activate_on=[gallery.id], **flags
    )
    assert galleries.get(context, gallery.name).model_id == job.model_id

    run_as_stored(
        switching.start(context, gallery.name, gallery.model_id), activate_on=[gallery.id]
    )
    assert galleries.get(context, gallery.name).model_id == gallery.model_id
