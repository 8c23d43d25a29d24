"""The pieces of a job that any worker may take."""

from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from reidserve.storage.engine import wipes
from reidserve.storage.jobs.tasks import Task
from reidserve.storage.tables import chunks

Kind = Literal["describe stored", "describe files"]


@dataclass(frozen=True)
class Chunk:
    kind: Kind
    arguments: dict[str, Any]
    content: bytes = b""


def add(connection: sa.Connection, job_id: int, chunk: Chunk) -> Task:
    insert = chunks.insert().values(job_id=job_id, attempt=1, **vars(chunk))
    return Task(job_id, connection.scalar(insert.returning(chunks.c.id)), 1)


def to_do(connection: sa.Connection, task: Task) -> Chunk | None:
    query = sa.select(chunks.c.kind, chunks.c.arguments, chunks.c.content)
    current = query.filter_by(id=task.chunk_id, attempt=task.attempt, result=None)
    row = connection.execute(current).first()
    return Chunk(*row) if row else None


def finish(connection: sa.Connection, task: Task, result: bytes) -> None:
    update = chunks.update().filter_by(id=task.chunk_id, attempt=task.attempt)
    connection.execute(update.values(result=result, content=b""))


def is_awaited(connection: sa.Connection, task: Task) -> bool:
    """Whether the chunk is still to be done, by any attempt."""
    query = sa.select(chunks.c.id).filter_by(id=task.chunk_id, result=None)
    return connection.scalar(query) is not None


def take_result(connection: sa.Connection, task: Task) -> bytes:
    delete = chunks.delete().filter_by(id=task.chunk_id).returning(chunks.c.result)
    result: bytes = connection.execute(delete).scalar_one()
    wipes.request(connection)  # It may describe an image that has been erased meanwhile.
    return result


def clear(connection: sa.Connection, job_id: int) -> None:
    connection.execute(chunks.delete().filter_by(job_id=job_id))
