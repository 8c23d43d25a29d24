"""Which tasks count as hung. Time passes in the watchdog's rounds."""

from dataclasses import replace

import pytest

from reidserve.service.jobs import jobs, watchdog
from reidserve.service.jobs.dispatcher import ROUND_SECONDS
from reidserve.service.jobs.steps import run_task
from reidserve.service.jobs.watchdog import Watchdog
from reidserve.service.models import switching
from reidserve.storage.jobs import chunks
from reidserve.storage.jobs.arguments import DescribeFiles

_STALL_ROUNDS = 8
_CANCEL_ROUNDS = 2


@pytest.fixture
def dog(context, monkeypatch):
    monkeypatch.setattr(watchdog, "CANCEL_SECONDS", _CANCEL_ROUNDS * ROUND_SECONDS)
    limit = {"job_stall_seconds": _STALL_ROUNDS * ROUND_SECONDS}
    return Watchdog(replace(context, settings=context.settings.model_copy(update=limit)))


@pytest.fixture
def job(context, gallery):
    return switching.start(context, gallery.name, gallery.model_id)


def finds(dog, rounds):
    return {dog.find_hung() for _ in range(rounds)} - {None}


def test_a_slow_job_is_left_alone_while_it_reports_and_fails_once_it_does_not(context, dog, job):
    task = jobs.task_of(job)
    with dog.watching(task) as report:
        for _ in range(3):
            report("one slow step", 0)
            assert not finds(dog, _STALL_ROUNDS)
        assert dog.find_hung() == task
        dog.end(task)
    assert "no progress for 4 seconds (REID_JOB_STALL" in jobs.get(context, str(job.id)).error
    assert not finds(dog, 1)


def test_a_cancelled_job_has_less_time_and_stays_cancelled(context, dog, job):
    task = jobs.task_of(job)
    with dog.watching(task):
        jobs.cancel(context, str(job.id))
        assert not finds(dog, _CANCEL_ROUNDS)
        assert dog.find_hung() == task
        dog.end(task)
    ended = jobs.get(context, str(job.id))
    assert (ended.state, ended.error) == ("cancelled", None)


def test_a_chunk_that_hangs_fails_the_job_that_waits_for_it(context, dog, job):
    with context.database.writing() as connection:
        chunk = chunks.add(connection, job.id, DescribeFiles(model="any", sizes=[]))
    with dog.watching(jobs.task_of(job)) as report, dog.watching(chunk):
        assert not finds(dog, _STALL_ROUNDS)
        report("waiting", 0)
        assert dog.find_hung() == chunk
        dog.end(chunk)
    assert jobs.get(context, str(job.id)).state == "failed"


def test_a_job_that_waits_for_its_chunks_goes_on_reporting(context, gallery, add, monkeypatch):
    add(gallery, [0])
    job = switching.start(context, gallery.name, "untrained-1")
    reports, counts = [], []

    def pause():
        counts.append(len(reports))
        if len(counts) == 3:
            jobs.cancel(context, str(job.id))

    monkeypatch.setattr(context.queue, "pause", pause)
    run_task(context, jobs.task_of(job), lambda *report: reports.append(report))
    assert counts[0] < counts[1] < counts[2]
