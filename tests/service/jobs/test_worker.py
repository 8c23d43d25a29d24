"""One real worker, which fine-tunes for ever while other jobs come and go."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from reidserve.service.context import open_context
from reidserve.service.galleries import galleries
from reidserve.service.jobs import jobs
from reidserve.service.models import evaluations, switching, training
from reidserve.service.runtime.startup import prepare
from reidserve.settings import Settings
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.jobs import tasks
from reidserve.storage.jobs.arguments import SwitchArguments
from tests.api.helpers import eventually
from tests.machines.processes import Machine


@pytest.fixture(scope="module")
def site(tmp_path_factory, new_database_url):
    folder, url = tmp_path_factory.mktemp("worker"), new_database_url()
    settings = Settings(data_dir=folder, database_url=url)
    prepare(settings)
    with open_context(settings) as context:

        def current(job):
            return jobs.get(context, str(job.id))

        tuning = training.start(context, [galleries.ensure(context, "tuned").name], fine_tune=True)
        script = (sys.executable, "-m", "tests.service.endless_worker")
        worker = Machine(folder, "worker", prefix=script, database_url=url or "")
        try:
            worker.await_log("is taking jobs")
            eventually(lambda: current(tuning).progress)
            yield SimpleNamespace(context=context, worker=worker, tuning=tuning, current=current)
        finally:
            worker.kill()


def test_a_worker_starts_without_the_libraries_that_only_some_jobs_need():
    script = "import sys, reidserve.service.jobs.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "dbos" in loaded
    assert not {"matplotlib", "torch"} & set(loaded)


@pytest.mark.parametrize("name", ["other", "tuned"])
def test_a_rollback_goes_through_while_a_gallery_fine_tunes(site, name):
    first = galleries.ensure(site.context, name).model_id
    for model_id in ("untrained-1", first):
        job = switching.start(site.context, name, model_id)
        eventually(lambda job=job: site.current(job).finished_at)
        assert galleries.get(site.context, name).model_id == model_id
    assert site.current(site.tuning).state == "running"


def test_a_switch_that_an_older_release_put_on_its_one_queue_runs(site, monkeypatch):
    monkeypatch.setattr("reidserve.service.jobs.queue.WORKFLOW_VERSION", "1")
    context = site.context
    gallery = galleries.ensure(context, "older")
    with context.database.writing() as connection:
        arguments = SwitchArguments(activate_on=[gallery.id])
        job_id = stored_jobs.add(connection, arguments, "untrained-1", [gallery.id])
        job = stored_jobs.by_id(connection, job_id)
        context.queue.put(connection, tasks.renew(connection, jobs.task_of(job), 0), "jobs", job.id)
    eventually(lambda: site.current(job).finished_at)
    assert galleries.get(context, "older").model_id == "untrained-1"


def test_a_cancelled_job_that_hangs_frees_its_worker_and_costs_others_no_crash(site):
    context, name = site.context, galleries.ensure(site.context, "hung").name
    hung, following = (evaluations.start(context, name, "fast", 1) for _ in range(2))
    eventually(lambda: site.current(hung).state == "running")
    jobs.cancel(context, str(hung.id))
    site.worker.await_log(rf"job-{hung.id}-1 hangs.*endless_worker.py:\d+ evaluate")
    site.worker.await_log(r"(?s)hangs.*is taking jobs")
    eventually(lambda: site.current(following).state == "running")
    eventually(lambda: site.current(site.tuning).stage == "attempt 2")
    assert site.current(site.tuning).crashes == 0
    assert site.current(hung).state == "cancelled"
