"""The life of a job, whatever its kind: submitted, reported on, and ended."""

import logging
import time
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from reidserve.progress import Progress, silent
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import BusyError, ConflictError
from reidserve.service.jobs import queue
from reidserve.storage.engine.database import lock
from reidserve.storage.engine.postgresql import is_transient
from reidserve.storage.galleries import galleries
from reidserve.storage.jobs import chunks, jobs, tasks, video_files
from reidserve.storage.jobs.arguments import (
    ImportArguments,
    JobArguments,
    SwitchArguments,
    TrainArguments,
    VideoArguments,
)
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.jobs.tasks import Task
from reidserve.storage.paging import Page, PageRequest
from reidserve.storage.scope import GalleryScope

logger = logging.getLogger(__name__)

SHORT_JOB_IMAGES = 1000
"""An import or a switch of at most this many images counts as short, as does any rollback."""

CLIP_SECONDS = 300
"""A video of at most this length does not queue behind longer ones."""

_REPORT_SECONDS = 0.5
_TOO_MANY_CRASHES = (
    "A worker was lost during this job too many times (REID_MAX_JOB_RECOVERIES), perhaps for lack "
    "of memory. See the workers' logs, and start a new job."
)


class JobEndedError(Exception):
    """The job has ended, or has passed to another worker, so the work on it here must stop."""


def submit(
    context: Context,
    connection: sa.Connection,
    arguments: JobArguments,
    gallery_ids: Collection[int],
    model_id: str | None = None,
) -> Job:
    """Record a job about at least one gallery, in a transaction that has locked them.

    It is enqueued at once, or by a `Dispatcher` when the earlier jobs about them have ended.
    """
    # A new import would keep this lock while its archive is stored, and stall the running one.
    if not isinstance(arguments, ImportArguments | VideoArguments):
        jobs.lock_imports(connection, gallery_ids)
    lock(connection, "jobs")
    limit = context.settings.max_queued_jobs
    if len(jobs.unfinished(connection)) >= limit:
        raise BusyError(
            f"The queue holds its limit of {limit} jobs (REID_MAX_QUEUED_JOBS). "
            "Wait for one to end, or cancel one."
        )
    task = Task(jobs.add(connection, arguments, model_id, gallery_ids))
    if task in tasks.due(connection):
        enqueue(context, connection, task)
    return lookup.job(connection, str(task.job_id))


def enqueue(context: Context, connection: sa.Connection, task: Task, crashed: bool = False) -> None:
    """Enqueue a task's next attempt, unless it is done or has a later attempt already.

    If its worker `crashed`, and that has happened too often, fail its job instead.
    """
    if (crashes := tasks.lock(connection, task)) is None:
        return
    limit = context.settings.max_job_recoveries
    if crashed:
        logger.warning("%s has lost its worker", queue.workflow_id(task))
        crashes += 1
        if crashes > limit:
            jobs.finish(connection, task.job_id, "failed", _TOO_MANY_CRASHES)
            return
    following = tasks.renew(connection, task, crashes)
    if task.chunk_id is not None:  # It goes first, since its job has been waiting for it.
        context.queue.put(connection, following, queue.CHUNKS, 0)
        return
    chunks.clear(connection, task.job_id)
    # A crash counts against every job in the process. So those that have used over half their
    # recoveries take turns, and only the one that causes the crashes uses up the rest.
    name = _queue_for(connection, task.job_id)
    if 2 * crashes > limit:  # Videos take turns among themselves, lest they hold up a training.
        name = queue.VIDEOS if name in (queue.CLIPS, queue.VIDEOS) else queue.JOBS
    context.queue.put(connection, following, name, task.job_id)


def _queue_for(connection: sa.Connection, job_id: int) -> str:
    """The queue whose jobs take about as long as this one."""
    job = lookup.job(connection, str(job_id))
    match job.arguments:
        case ImportArguments(image_count=count):
            is_short = count is not None and count <= SHORT_JOB_IMAGES
        case SwitchArguments(activate_on=gallery_ids):
            gallery = galleries.by_id(connection, gallery_ids[0])
            is_short = (
                gallery is None
                or gallery.image_count <= SHORT_JOB_IMAGES
                or job.model_id in (gallery.model_id, gallery.previous_model_id)
            )
        case VideoArguments(seconds=seconds):
            return queue.CLIPS if seconds and seconds <= CLIP_SECONDS else queue.VIDEOS
        case TrainArguments(fine_tune=True):
            return queue.TUNING
        case _:
            return queue.JOBS
    return queue.SHORT if is_short else queue.BULK


def task_of(job: Job) -> Task:
    return Task(job.id, None, job.attempt)


def get(context: Context, job_id: str) -> Job:
    with context.database.reading() as connection:
        return lookup.job(connection, job_id)


def page(
    context: Context, request: PageRequest, within: GalleryScope = None, **equal_to: str | None
) -> Page[Job]:
    """A page of jobs, filtered by columns such as `state` and `kind`. None is no filter."""
    with context.database.reading() as connection:
        return jobs.page(connection, request, within, **equal_to)


def cancel(context: Context, job_id: str) -> Job:
    """End a job at once. Its worker stops at the next report, and can commit no result."""
    with context.database.writing() as connection:
        jobs.finish(connection, lookup.job(connection, job_id).id, "cancelled")
        job = lookup.job(connection, job_id)
    if job.state != "cancelled":
        raise ConflictError(f"Job {job_id} has {job.state} already, so there is nothing to cancel.")
    video_files.discard_unused(context.database)
    return job


def fail(context: Context, task: Task, reason: str) -> None:
    """End a task's job, unless the task has passed to another worker."""
    with context.database.writing() as connection:
        if tasks.lock(connection, task) is not None:
            jobs.finish(connection, task.job_id, "failed", reason)
    video_files.discard_unused(context.database)


def advance(connection: sa.Connection, job: Job, **columns: Any) -> None:
    """Lock a job, mark it as running and set `columns`.

    If this attempt is over, raise `JobEndedError`, which rolls the caller's transaction back.
    """
    if tasks.lock(connection, task_of(job)) is None:
        raise JobEndedError
    jobs.update(connection, job.id, state="running", **columns)


def succeed(connection: sa.Connection, job: Job) -> None:
    """End a job in the transaction that commits its result, or raise as `advance` does."""
    advance(connection, job)
    jobs.finish(connection, job.id, "succeeded")


def reporter(context: Context, job: Job, observer: Progress = silent) -> Progress:
    """A callback that stores the job's progress now and then, and raises once it is cancelled.

    It passes every report to `observer` first.
    """
    last_stage, last_time = "", 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_stage, last_time
        observer(stage, done)
        if stage != last_stage or time.monotonic() - last_time >= _REPORT_SECONDS:
            try:
                with context.database.writing() as connection:
                    advance(connection, job, stage=stage, progress=float(done))
            except sa.exc.DBAPIError as error:
                if not is_transient(error):
                    raise
                logger.warning("Job %s goes on, though a report of its progress was lost", job.id)
            last_stage, last_time = stage, time.monotonic()

    return report
