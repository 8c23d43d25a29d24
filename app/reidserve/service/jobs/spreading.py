"""Spreading a job's chunks over the workers.

Chunks are rows of our own, not DBOS child workflows, because their inputs and results are people's
images and vectors, which erasure must be able to delete in its own transaction.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from reidserve.service.context import Context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.queue import CHUNKS
from reidserve.storage.jobs import chunks
from reidserve.storage.jobs.arguments import Chunk
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.jobs.tasks import Task

Part = TypeVar("Part")

_MAX_PENDING_CHUNKS = 64
"""How many chunks one job may have pending, and so how many workers it can keep busy."""

_MAX_PENDING_BYTES = 128 * 2**20


def spread(
    context: Context,
    job: Job,
    parts: Iterable[tuple[Part, int, Chunk | None]],
    on_wait: Callable[[], None],
) -> Iterator[tuple[Part, bytes]]:
    """Have the workers run chunks, and yield each part with its chunk's result, in order.

    `parts` gives any value of the caller's, the bytes of memory that it holds, and its chunk. It is
    read only as there is room. A part without a chunk has an empty result.
    """
    with context.database.writing() as connection:
        jobs.advance(connection, job)
        chunks.clear(connection, job.id)  # An earlier try may have left some.
    remaining = enumerate(parts, 1)
    pending: deque[tuple[Part, int, Task | None]] = deque()
    while True:
        pending_bytes = sum(size for _, size, _ in pending)
        has_room = len(pending) < _MAX_PENDING_CHUNKS and pending_bytes < _MAX_PENDING_BYTES
        if following := next(remaining, None) if has_room else None:
            number, (part, size, chunk) = following
            pending.append((part, size, _enqueue(context, job, chunk, number) if chunk else None))
        if not pending:
            return
        part, _, task = pending[0]
        if (result := _take_result(context, job, task) if task else b"") is not None:
            pending.popleft()
            yield part, result
        elif not following:
            on_wait()
            context.queue.pause()


def _enqueue(context: Context, job: Job, chunk: Chunk, number: int) -> Task:
    """Enqueue a chunk by its `number` in its job, so that short jobs overtake long ones."""
    with context.database.writing() as connection:
        jobs.advance(connection, job)
        task = chunks.add(connection, job.id, chunk)
        context.queue.put(connection, task, CHUNKS, number)
    return task


def _take_result(context: Context, job: Job, task: Task) -> bytes | None:
    """A chunk's result, or None while it is pending."""
    with context.database.reading() as connection:
        if chunks.is_pending(connection, task):
            return None
    with context.database.writing() as connection:
        jobs.advance(connection, job)
        return chunks.take_result(connection, task)
