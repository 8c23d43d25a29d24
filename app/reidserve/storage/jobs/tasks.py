"""Which worker may run a job or a chunk.

A task's `attempt` is a fencing token: it rises each time the task is enqueued, and only the latest
attempt can commit. `beats` counts its worker's heartbeats, and `crashes` the workers it has lost.
This is not left to DBOS, whose ownership check cannot join the transactions that store our results.
"""

from dataclasses import dataclass

import sqlalchemy as sa

from reidserve.storage.jobs.arguments import (
    EvaluateArguments,
    SwitchArguments,
    TrainArguments,
    VideoArguments,
)
from reidserve.storage.jobs.jobs import UNFINISHED
from reidserve.storage.tables import chunks, job_galleries, jobs


@dataclass(frozen=True)
class Task:
    """One attempt at a job, or at a chunk of it. Attempt 0 has not been enqueued."""

    job_id: int
    chunk_id: int | None = None
    attempt: int = 0


def due(connection: sa.Connection) -> list[Task]:
    """The jobs to enqueue now: those that share no gallery with an earlier, unfinished one.

    A switch does not wait for a training or an evaluation, which can take hours. A video can too,
    and needs no order, so it waits for no job and none waits for it.
    """
    unfinished = jobs.join(job_galleries, job_galleries.c.job_id == jobs.c.id)
    columns = (jobs.c.id, jobs.c.kind, job_galleries.c.gallery_id)
    in_order = UNFINISHED & (jobs.c.kind != VideoArguments.kind)
    rows = sa.select(*columns).select_from(unfinished).where(in_order).correlate(None)
    later, earlier = rows.subquery(), rows.subquery()
    is_slow = earlier.c.kind.in_((TrainArguments.kind, EvaluateArguments.kind))
    waiting = sa.select(later.c.id).where(
        earlier.c.gallery_id == later.c.gallery_id,
        earlier.c.id < later.c.id,
        ~((later.c.kind == SwitchArguments.kind) & is_slow),
    )
    query = sa.select(jobs.c.id).where(UNFINISHED, jobs.c.attempt == 0, jobs.c.id.not_in(waiting))
    return [Task(job_id) for job_id in connection.scalars(query.order_by(jobs.c.id))]


def heartbeats(connection: sa.Connection) -> dict[Task, int]:
    """Every task that is enqueued or running, with the number of its heartbeats so far."""
    of_jobs = sa.select(jobs.c.id, sa.null(), jobs.c.attempt, jobs.c.beats)
    of_chunks = sa.select(chunks.c.job_id, chunks.c.id, chunks.c.attempt, chunks.c.beats)
    queries = (
        of_jobs.where(UNFINISHED, jobs.c.attempt > 0),
        of_chunks.where(chunks.c.result.is_(None)),
    )
    return {Task(*row[:3]): row.beats for query in queries for row in connection.execute(query)}


def record_heartbeat(connection: sa.Connection, task: Task) -> None:
    table, current = _row(task)
    connection.execute(table.update().where(current).values(beats=table.c.beats + 1))


def lock(connection: sa.Connection, task: Task) -> int | None:
    """Lock a task, and return its number of crashes. None if it is done or has a later attempt."""
    connection.execute(
        sa.select(jobs.c.id).filter_by(id=task.job_id).with_for_update(key_share=True)
    )
    table, current = _row(task)
    query = sa.select(table.c.crashes).where(current).with_for_update(key_share=True)
    return connection.execute(query).scalar()


def renew(connection: sa.Connection, task: Task, crashes: int) -> Task:
    """Replace a locked task with its next attempt."""
    table, current = _row(task)
    following = Task(task.job_id, task.chunk_id, task.attempt + 1)
    update = table.update().where(current).values(attempt=following.attempt, crashes=crashes)
    connection.execute(update)
    return following


def _row(task: Task) -> tuple[sa.Table, sa.ColumnElement[bool]]:
    """A task's table, and a condition that matches its row while it is the current attempt."""
    if task.chunk_id is None:
        return jobs, (jobs.c.id == task.job_id) & (jobs.c.attempt == task.attempt) & UNFINISHED
    current = (chunks.c.id == task.chunk_id) & (chunks.c.attempt == task.attempt)
    return chunks, current & chunks.c.result.is_(None)
