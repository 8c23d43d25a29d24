from dataclasses import replace

import pytest

from reidserve.service.errors import BusyError
from reidserve.service.jobs import jobs
from reidserve.service.jobs.steps import STEPS, Step
from reidserve.service.models import switching
from reidserve.storage.jobs.jobs import unfinished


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

    monkeypatch.setitem(STEPS, "switch", [Step("working", work)])
    ended = run(job)
    assert (ended.state, ended.stage) == ("failed", "working")
    assert "KeyError" in ended.error
    assert "internals" not in ended.error
    assert "internals" in caplog.text


def test_a_step_that_is_repeated_after_its_commit_changes_nothing(job, run):
    ended = run(job)
    assert ended.state == "succeeded"
    assert run(job) == ended
