"""The pieces of a job that any worker may take."""

import sqlalchemy as sa

from reidserve.storage.engine import wipes
from reidserve.storage.jobs.arguments import CHUNK_RECORDS, Chunk
from reidserve.storage.jobs.tasks import Task
from reidserve.storage.tables import chunks


def add(connection: sa.Connection, job_id: int, chunk: Chunk) -> Task:
    """Record a chunk, and return its first attempt."""
    insert = chunks.insert().values(
        job_id=job_id,
        attempt=1,
        kind=chunk.kind,
        arguments=chunk.model_dump(),
        content=chunk.content,
    )
    return Task(job_id, connection.scalar(insert.returning(chunks.c.id)), 1)


def load(connection: sa.Connection, task: Task) -> Chunk | None:
    """A task's chunk. None if it is done, or a later attempt has it."""
    query = sa.select(chunks.c.kind, chunks.c.arguments, chunks.c.content)
    current = query.filter_by(id=task.chunk_id, attempt=task.attempt, result=None)
    row = connection.execute(current).first()
    return CHUNK_RECORDS[row.kind](**row.arguments, content=row.content) if row else None


def finish(connection: sa.Connection, task: Task, result: bytes) -> None:
    update = chunks.update().filter_by(id=task.chunk_id, attempt=task.attempt)
    connection.execute(update.values(result=result, content=b""))


def is_pending(connection: sa.Connection, task: Task) -> bool:
    """Whether the chunk is still to be done, by any attempt."""
    query = sa.select(chunks.c.id).filter_by(id=task.chunk_id, result=None)
    return connection.scalar(query) is not None


def take_result(connection: sa.Connection, task: Task) -> bytes:
    """Delete a finished chunk, and return its result."""
    delete = chunks.delete().filter_by(id=task.chunk_id).returning(chunks.c.result)
    result: bytes = connection.execute(delete).scalar_one()
    wipes.request(connection)  # It may describe an image that has been erased meanwhile.
    return result


def clear(connection: sa.Connection, job_id: int) -> None:
    connection.execute(chunks.delete().filter_by(job_id=job_id))
