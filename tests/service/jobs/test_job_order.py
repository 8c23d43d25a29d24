"""Which jobs wait for which, and what becomes of those behind an import that does not finish."""

import io
from concurrent.futures import ThreadPoolExecutor, wait
from uuid import uuid4

import pytest
from dbos import DBOSClient, DBOSPortableJSONSerializer

from reidserve.service.galleries import galleries
from reidserve.service.ingest import imports
from reidserve.service.jobs import jobs, queue
from reidserve.service.jobs.dispatcher import Dispatcher
from reidserve.service.jobs.spreading import spread
from reidserve.service.models import evaluations, switching, training
from reidserve.service.privacy import erasure
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.jobs.arguments import DescribeFiles
from tests.api.helpers import figure
from tests.archives import zipped
from tests.service.inline import handed_out


@pytest.fixture(scope="module")
def workflow(context):
    """What DBOS has recorded of a task."""
    client = DBOSClient(
        system_database_engine=context.database.engine,
        application_name=queue.APPLICATION,
        serializer=DBOSPortableJSONSerializer(),
    )
    return lambda task: client.retrieve_workflow(queue.workflow_id(task)).get_status()


@pytest.fixture(autouse=True)
def leave_no_jobs(context):
    """The database is shared, and takes a limited number."""
    yield
    with context.database.writing() as connection:
        for job_id in stored_jobs.unfinished(connection):
            stored_jobs.finish(connection, job_id, "cancelled")


def current(context, job):
    return jobs.get(context, str(job.id))


def new_gallery(context):
    return galleries.ensure(context, uuid4().hex)


def start_import(context, gallery, count=1):
    archive = zipped({f"Ada/{number}.png": figure(0) for number in range(count)})
    return imports.start(context, gallery.name, io.BytesIO(archive))


def test_jobs_share_a_queue_with_those_of_their_length(context, add, run, workflow, monkeypatch):
    monkeypatch.setattr(jobs, "SHORT_JOB_IMAGES", 1)

    def queue_of(job):
        return workflow(jobs.task_of(job)).queue_name

    def name():
        return new_gallery(context).name

    assert queue_of(training.start(context, [name()], fine_tune=True)) == queue.TUNING
    assert queue_of(training.start(context, [name()])) == queue.JOBS
    assert queue_of(evaluations.start(context, name(), "fast", 1)) == queue.JOBS
    assert queue_of(start_import(context, new_gallery(context), 2)) == queue.BULK
    assert queue_of(start_import(context, new_gallery(context), 1)) == queue.SHORT
    assert queue_of(switching.start(context, name(), "untrained-1")) == queue.SHORT
    large = new_gallery(context)
    add(large, range(2))
    assert queue_of(run(switching.start(context, large.name, "untrained-1"))) == queue.BULK
    assert queue_of(switching.start(context, large.name, large.model_id)) == queue.SHORT


def test_a_short_jobs_chunks_pass_those_of_a_long_job(context, workflow):
    def priorities(count):
        job = start_import(context, new_gallery(context))
        parts = [(number, 0, DescribeFiles(model="any", sizes=[])) for number in range(count)]

        def stop():
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            next(spread(context, job, parts, stop))
        found = [workflow(task).priority for task in handed_out(context, job) if task.chunk_id]
        jobs.cancel(context, str(job.id))
        return found

    long, short = priorities(10), priorities(2)
    assert sum(each <= max(short) for each in long) == len(short) == 2


def test_jobs_that_crash_together_take_turns_before_either_is_given_up(
    context, workflow, monkeypatch
):
    both = [
        training.start(context, [new_gallery(context).name], fine_tune=True),
        start_import(context, new_gallery(context)),
    ]
    for _ in range(context.settings.max_job_recoveries // 2 + 1):
        taken = [jobs.task_of(current(context, job)) for job in both]
        assert len({workflow(task).queue_name for task in taken}) == 2
        monkeypatch.setattr(
            context.queue, "workers_of", lambda _, t=taken: dict.fromkeys(t, "gone")
        )
        Dispatcher(context).run_round(dead=["gone"])
    [shared] = {workflow(jobs.task_of(current(context, job))).queue_name for job in both}
    assert queue.CONCURRENCY[shared] == 1


@pytest.mark.parametrize("switch_succeeds", [True, False])
def test_a_switch_passes_its_gallerys_training_and_has_the_last_word(
    context, gallery, add, run, switch_succeeds
):
    add(gallery, range(4))
    add(gallery, range(4), shot=1)
    other = new_gallery(context)
    earlier = training.start(
        context, [gallery.name], "fast", [gallery.name, other.name], force=True
    )
    switch = switching.start(context, gallery.name, "untrained-1")
    assert handed_out(context, switch)
    if not switch_succeeds:
        jobs.cancel(context, str(switch.id))
    run(switch)
    trained = run(earlier)
    own, others = trained.activations
    expected = "untrained-1" if switch_succeeds else trained.model_id
    assert galleries.get(context, gallery.name).model_id == expected
    assert galleries.get(context, other.name).model_id == trained.model_id
    assert (own["switches"], others["switches"]) == (not switch_succeeds, True)
    assert (f"Job {switch.id} switched" in own["reason"]) == switch_succeeds


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("erase", "A person was erased"), ("cancel", "was cancelled"), ("fail", "No room.")],
)
def test_jobs_behind_an_import_fail_with_it(context, gallery, add, run, ending, cause):
    add(gallery, [0])
    other = new_gallery(context)
    earlier = evaluations.start(context, gallery.name, "fast", 1)
    importing = start_import(context, gallery)
    behind = [
        training.start(context, [gallery.name], activate_on=[gallery.name]),
        training.start(context, [other.name], activate_on=[gallery.name]),
        evaluations.start(context, gallery.name, "fast", 1),
        switching.start(context, gallery.name, "untrained-1"),
        start_import(context, gallery),
    ]
    elsewhere = evaluations.start(context, other.name, "fast", 1)
    {
        "erase": lambda: erasure.erase_person(context, gallery.name, "0"),
        "cancel": lambda: jobs.cancel(context, str(importing.id)),
        "fail": lambda: jobs.fail(context, jobs.task_of(importing), "No room."),
    }[ending]()
    for job in map(run, behind):
        assert job.state == "failed"
        assert f"start this job again. Import job {importing.id} " in job.error
        assert cause in job.error
    assert galleries.get(context, gallery.name).model_id == gallery.model_id
    assert {current(context, job).state for job in (earlier, elsewhere)} == {"queued"}
    assert start_import(context, gallery).state == "queued"


def test_a_job_runs_behind_an_import_that_succeeds_and_a_training_that_fails(context, gallery, run):
    importing = start_import(context, gallery)
    failing = training.start(context, [gallery.name])
    last = evaluations.start(context, gallery.name, "fast", 1)
    assert [run(job).state for job in (importing, failing)] == ["succeeded", "failed"]
    assert "Label more people" in current(context, failing).error
    Dispatcher(context).run_round()
    assert handed_out(context, last)


def test_a_job_that_is_submitted_as_its_import_ends_fails_too(context, gallery, monkeypatch):
    importing, add_job = start_import(context, gallery), stored_jobs.add

    def add_and_cancel(*arguments):
        wait([pool.submit(jobs.cancel, context, str(importing.id))], timeout=0.3)
        return add_job(*arguments)

    monkeypatch.setattr(stored_jobs, "add", add_and_cancel)
    with ThreadPoolExecutor(1) as pool:
        job = training.start(context, [gallery.name])
    assert current(context, job).state == "failed"
