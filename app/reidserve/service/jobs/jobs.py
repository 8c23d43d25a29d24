"""The life of a job, whatever its kind: submitted, reported on, and ended."""

import logging
import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from reidserve.progress import Progress
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import BusyError, ConflictError
from reidserve.service.jobs import queue
from reidserve.storage.engine.database import lock
from reidserve.storage.engine.postgresql import is_passing
from reidserve.storage.galleries import galleries
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.jobs import chunks, jobs, tasks
from reidserve.storage.jobs.jobs import Job, Kind, State
from reidserve.storage.jobs.tasks import Task
from reidserve.storage.paging import Page, PageRequest
from reidserve.storage.scope import GalleryScope

logger = logging.getLogger(__name__)

SHORT_JOB_IMAGES = 1000
"""An import or a switch of at most this many counts as short, as does any rollback."""

_REPORT_SECONDS = 0.5


class JobEndedError(Exception):
    """The job has ended, or has passed to another worker, so the work on it here must stop."""


def submit(
    context: Context,
    connection: sa.Connection,
    kind: Kind,
    gallery_ids: Iterable[int],
    arguments: dict[str, Any],
    model_id: str | None = None,
) -> Job:
    """Record a job about at least one gallery, in a transaction that has locked them.

    It is enqueued at once, or by a `Dispatcher` when the earlier jobs about them have ended.
    """
    gallery_ids = list(gallery_ids)
    if kind != "import":  # Storing its archive would hold up the running import for seconds.
        jobs.lock_imports(connection, gallery_ids)
    lock(connection, "jobs")
    limit = context.settings.max_queued_jobs
    if len(jobs.unfinished(connection)) >= limit:
        raise BusyError(
            f"The queue holds its limit of {limit} jobs (REID_MAX_QUEUED_JOBS). "
            "Wait for one to end, or cancel one."
        )
    job = jobs.add(connection, kind, arguments, model_id, gallery_ids)
    if Task(job.id) in tasks.due(connection):
        hand_out(context, connection, Task(job.id))
    return lookup.job(connection, str(job.id))


def hand_out(context: Context, connection: sa.Connection, task: Task) -> None:
    """Enqueue a task's next attempt, unless it is done or somebody else has."""
    if (crashes := tasks.hold(connection, task)) is not None:
        enqueue_next(context, connection, task, crashes)


def enqueue_next(context: Context, connection: sa.Connection, task: Task, crashes: int) -> None:
    """Replace a task that is held with its next attempt, on the queue that suits it."""
    following = tasks.renew(connection, task, crashes)
    if task.chunk_id is not None:
        context.queue.put(connection, following, queue.CHUNKS, 0)  # Its job has waited for it.
        return
    chunks.clear(connection, task.job_id)  # Those of the attempt that is over.
    # A crash counts against every job in the process. So those that have used over half their
    # recoveries take turns, and only the one that causes the crashes uses up the rest.
    suspect = 2 * crashes > context.settings.max_job_recoveries
    name = queue.JOBS if suspect else _queue_for(connection, task.job_id)
    context.queue.put(connection, following, name, task.job_id)


def _queue_for(connection: sa.Connection, job_id: int) -> str:
    """Jobs share a queue with those that take about as long."""
    job = lookup.job(connection, str(job_id))
    if job.kind == "import":
        count = job.arguments.get("image_count")
        is_short = count is not None and count <= SHORT_JOB_IMAGES
    elif job.kind == "switch":
        gallery = galleries.by_id(connection, job.arguments["activate_on"][0])
        is_short = (
            gallery is None
            or gallery.image_count <= SHORT_JOB_IMAGES
            or job.model_id in (gallery.model_id, gallery.previous_model_id)
        )
    else:
        return queue.TUNING if job.arguments.get("fine_tune") else queue.JOBS
    return queue.SHORT if is_short else queue.BULK


def task_of(job: Job) -> Task:
    return Task(job.id, None, job.attempt)


def get(context: Context, job_id: str) -> Job:
    with context.database.reading() as connection:
        return lookup.job(connection, job_id)


def page(
    context: Context,
    request: PageRequest,
    state: State | None = None,
    kind: Kind | None = None,
    within: GalleryScope = None,
) -> Page[Job]:
    with context.database.reading() as connection:
        return jobs.page(connection, request, within, state=state, kind=kind)


def cancel(context: Context, job_id: str) -> Job:
    """End a job at once. Its worker stops at the next report, and can commit no result."""
    with context.database.writing() as connection:
        jobs.finish(connection, lookup.job(connection, job_id).id, "cancelled")
        job = lookup.job(connection, job_id)
    if job.state != "cancelled":
        raise ConflictError(f"Job {job_id} has {job.state} already, so there is nothing to cancel.")
    return job


def fail(context: Context, task: Task, reason: str) -> None:
    """End a task's job, unless the task has passed to another worker."""
    with context.database.writing() as connection:
        if tasks.hold(connection, task) is not None:
            jobs.finish(connection, task.job_id, "failed", reason)


def advance(connection: sa.Connection, job: Job, **columns: Any) -> None:
    """Lock and update a job. If this attempt is over, raise, which undoes the transaction."""
    _hold(connection, job)
    jobs.advance(connection, job.id, **columns)


def succeed(connection: sa.Connection, job: Job) -> None:
    """End a job in the transaction that commits its result, or raise as `advance` does."""
    _hold(connection, job)
    jobs.finish(connection, job.id, "succeeded")


def not_overruled(connection: sa.Connection, job: Job, locked: Iterable[Gallery]) -> list[Gallery]:
    """Those of a training's galleries that no later job has switched while it ran.

    The later choice stands, as if the jobs had run in order. The training's record says so.
    """
    remaining, activations = [], job.activations
    for gallery in locked:
        done = jobs.about(connection, gallery.id, "switch", "succeeded")
        if job.kind != "train" or not done or done[-1].id < job.id:
            remaining.append(gallery)
            continue
        reason = (
            f"Job {done[-1].id} switched the gallery to {gallery.model_id} after this training was "
            "submitted, and that choice stands. Switch to the new model yourself if you want it."
        )
        stays = {"switches": False, "reason": reason}
        activations = [a | stays if a["gallery_id"] == gallery.id else a for a in activations]
        advance(connection, job, activations=activations)
    return remaining


def reporter(context: Context, job: Job) -> Progress:
    """Writes progress to the job's record, sparingly within a stage, and notices a cancellation."""
    last_stage, last_time = "", 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time >= _REPORT_SECONDS:
            try:
                with context.database.writing() as connection:
                    advance(connection, job, stage=stage, progress=float(done))
            except sa.exc.DBAPIError as error:
                if not is_passing(error):
                    raise
                logger.warning("Job %s goes on, though a report of its progress was lost", job.id)
            last_stage, last_time = stage, time.monotonic()

    return report


def _hold(connection: sa.Connection, job: Job) -> None:
    if tasks.hold(connection, task_of(job)) is None:
        raise JobEndedError
