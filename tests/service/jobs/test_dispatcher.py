"""Jobs and chunks pass from worker to worker, and only the latest can change anything."""

import io
from dataclasses import replace

import pytest

from reidserve.service.galleries import galleries, images
from reidserve.service.ingest import imports
from reidserve.service.jobs import jobs
from reidserve.service.jobs.dispatcher import ROUND_SECONDS, Dispatcher
from reidserve.service.jobs.steps import run_task
from reidserve.service.models import checkpoints, switching
from reidserve.service.privacy import erasure
from reidserve.storage.jobs import checkpoints as stored_checkpoints
from reidserve.storage.jobs import chunks, tasks
from reidserve.storage.paging import PageRequest
from tests.api.helpers import figure
from tests.archives import zipped
from tests.service.inline import handed_out

_LEASE_ROUNDS = 4


@pytest.fixture
def job(context, gallery, trained):
    return switching.start(context, gallery.name, trained.model_id)


@pytest.fixture
def dispatcher(context):
    settings = {"lease_seconds": _LEASE_ROUNDS * ROUND_SECONDS, "max_job_recoveries": 1}
    return Dispatcher(replace(context, settings=context.settings.model_copy(update=settings)))


@pytest.fixture
def taken(context, monkeypatch):
    """The tasks that a worker called `gone` has taken from the queues."""
    some = []
    monkeypatch.setattr(
        context.queue, "workers_of", lambda asked: {task: "gone" for task in some if task in asked}
    )
    return some


def current(context, job):
    return jobs.get(context, str(job.id))


def test_jobs_about_one_gallery_take_turns(context, gallery, job, dispatcher, run):
    back = switching.start(context, gallery.name, gallery.model_id)
    elsewhere = galleries.ensure(context, f"{gallery.name}-other")
    assert handed_out(context, switching.start(context, elsewhere.name, elsewhere.model_id))
    dispatcher.run_round()
    assert not handed_out(context, back)
    run(job)
    dispatcher.run_round()
    assert handed_out(context, back)


def test_a_task_that_waits_in_its_queue_is_left_alone(context, job, dispatcher):
    for _ in range(2 * _LEASE_ROUNDS):
        dispatcher.run_round()
    assert current(context, job).attempt == job.attempt


def test_a_task_is_handed_on_once_it_is_silent_for_a_lease(context, job, dispatcher, taken):
    taken.append(jobs.task_of(job))
    for _ in range(2):
        with context.database.writing() as connection:
            tasks.record_heartbeat(connection, *taken)
        for _ in range(_LEASE_ROUNDS):
            dispatcher.run_round()
    assert handed_out(context, job) == taken
    dispatcher.run_round()
    assert handed_out(context, job) == [replace(*taken, attempt=job.attempt + 1)]


def test_crashes_count_against_a_job_and_shutdowns_do_not(context, job, dispatcher, taken):
    def lose(how):
        taken.extend(handed_out(context, job))
        how()
        return current(context, job)

    for _ in range(3):
        assert lose(lambda: dispatcher.release("gone")).state == "queued"
    assert lose(lambda: dispatcher.run_round(dead=["gone"])).state == "queued"
    assert "REID_MAX_JOB_RECOVERIES" in lose(lambda: dispatcher.run_round(dead=["gone"])).error


def test_a_worker_that_comes_back_can_neither_switch_nor_fail(
    context, gallery, job, dispatcher, taken, add, run
):
    add(gallery, [0])
    taken.append(jobs.task_of(job))

    def pause(stage, done):
        if done:
            dispatcher.run_round(dead=["gone"])

    with pytest.raises(jobs.JobEndedError):
        switching.switch_galleries(context, job, pause)
    jobs.fail(context, *taken, "too late")
    assert run(job).state == "running"
    assert galleries.get(context, gallery.name).model_id == gallery.model_id
    assert run(current(context, job)).state == "succeeded"


def test_a_lost_chunk_is_done_by_another_worker(context, gallery, job, dispatcher, taken, add):
    add(gallery, [0])

    def lose_the_chunk(stage, done):
        if not taken:
            taken.extend(task for task in handed_out(context, job) if task.chunk_id)
            dispatcher.run_round(dead=["gone"])
            run_task(context, *taken)
            with context.database.reading() as connection:
                assert chunks.is_pending(connection, *taken)

    switching.switch_galleries(context, job, lose_the_chunk)
    assert galleries.get(context, gallery.name).model_id == job.model_id


def test_a_resumed_import_keeps_its_order_and_brings_no_deleted_image_back(context, gallery, run):
    names = [f"{number:02}.png" for number in range(34)]
    archive = zipped({f"Ada/{name}": figure(0) for name in names})
    job = imports.start(context, gallery.name, io.BytesIO(archive))

    def die(stage, done):
        if done:
            raise KeyboardInterrupt

    def held():
        return images.page(context, gallery.name, PageRequest()).items

    with pytest.raises(KeyboardInterrupt):
        imports.import_archive(context, job, die)
    assert 0 < len(held()) < len(names)
    erasure.erase_image(context, gallery.name, str(held()[0].id))
    assert run(job).state == "succeeded"
    assert [image.filename for image in held()] == names[1:]
    assert imports.summary(context, gallery.name, str(job.id))["images"] == len(names) - 1


def test_a_checkpoint_reaches_another_machine_and_ends_with_its_job(context, job, tmp_path):
    with checkpoints.shared_file(context, job, lambda *_: None) as (file, report):
        file.write_bytes(b"round 1")
        report("tuning", 0.5)
    other = replace(context, settings=context.settings.model_copy(update={"data_dir": tmp_path}))
    with checkpoints.shared_file(other, job, lambda *_: None) as (file, _):
        checkpoints.remove_orphans(other)
        assert file.read_bytes() == b"round 1"
        assert [each.stat().st_mode & 0o777 for each in (file.parent, file)] == [0o700, 0o600]
        jobs.cancel(context, str(job.id))
        checkpoints.remove_orphans(other)
        assert not list(tmp_path.iterdir())
    with context.database.reading() as connection:
        assert stored_checkpoints.load(connection, job.id) is None
