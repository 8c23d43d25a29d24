"""The life of a job, whatever its kind: submitted, reported on, and ended."""

import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from reidserve.progress import Progress
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import BusyError, ConflictError
from reidserve.storage import jobs
from reidserve.storage.jobs import Job, Kind, State
from reidserve.storage.paging import Page, PageRequest
from reidserve.storage.reach import Reach

_REPORT_SECONDS = 0.5


class JobEndedError(Exception):
    """The job has been cancelled or has otherwise ended, so its work must stop."""


def submit(
    context: Context,
    connection: sa.Connection,
    kind: Kind,
    gallery_ids: Iterable[int],
    arguments: dict[str, Any],
    model_id: str | None = None,
) -> Job:
    """Record and enqueue a job about at least one gallery, within the caller's transaction."""
    limit = context.settings.max_queued_jobs
    if len(jobs.unfinished(connection)) >= limit:
        raise BusyError(
            f"The queue holds its limit of {limit} jobs (REID_MAX_QUEUED_JOBS). "
            "Wait for one to end, or cancel one."
        )
    job = jobs.add(connection, kind, arguments, model_id, gallery_ids)
    context.queue.put(connection, kind, job.id)
    return job


def get(context: Context, job_id: str) -> Job:
    with context.database.reading() as connection:
        return lookup.job(connection, job_id)


def page(
    context: Context,
    request: PageRequest,
    state: State | None = None,
    kind: Kind | None = None,
    within: Reach = None,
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


def fail(context: Context, job_id: int, reason: str) -> None:
    with context.database.writing() as connection:
        jobs.finish(connection, job_id, "failed", reason)


def advance(connection: sa.Connection, job_id: int, **columns: Any) -> None:
    """Update a running job. If it has ended, raise, which undoes the caller's transaction."""
    if not jobs.advance(connection, job_id, **columns):
        raise JobEndedError


def succeed(connection: sa.Connection, job_id: int) -> None:
    """End a job in the transaction that commits its result, or raise as `advance` does."""
    if not jobs.finish(connection, job_id, "succeeded"):
        raise JobEndedError


def reporter(context: Context, job_id: int) -> Progress:
    """Writes progress to the job's record, sparingly within a stage, and notices a cancellation."""
    last_stage, last_time = "", 0.0

    def report(stage: str, done: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time >= _REPORT_SECONDS:
            with context.database.writing() as connection:
                advance(connection, job_id, stage=stage, progress=float(done))
            last_stage, last_time = stage, time.monotonic()

    return report
