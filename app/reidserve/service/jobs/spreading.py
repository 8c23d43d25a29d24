"""Spreading a job's chunks over the workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from reidserve.service.context import Context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.queue import CHUNKS
from reidserve.storage.jobs import chunks
from reidserve.storage.jobs.chunks import Chunk
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.jobs.tasks import Task

Part = TypeVar("Part")

_MOST_CHUNKS = 64
"""How many of one job's are out at a time, and so how many workers it can keep busy."""

_MOST_BYTES = 128 * 2**20


class _Out(NamedTuple):
    task: Task | None
    size: int


def spread(
    context: Context,
    job: Job,
    parts: Iterable[tuple[Part, int, Chunk | None]],
    waiting: Callable[[], None],
) -> Iterator[tuple[Part, bytes]]:
    """Each part with the result of its chunk, in order. One that needs no chunk gets no bytes.

    Parts come with their size in memory, and are read only as there is room for them.
    """
    with context.database.writing() as connection:
        jobs.advance(connection, job)
        chunks.clear(connection, job.id)  # Those of an earlier attempt.
    remaining = enumerate(parts, 1)
    out: deque[tuple[Part, _Out]] = deque()
    while True:
        room = len(out) < _MOST_CHUNKS and sum(each.size for _, each in out) < _MOST_BYTES
        if following := next(remaining, None) if room else None:
            number, (part, size, chunk) = following
            task = _hand_out(context, job, chunk, number) if chunk else None
            out.append((part, _Out(task, size)))
        if not out:
            return
        if (result := _result(context, job, out[0][1].task)) is not None:
            yield out.popleft()[0], result
        elif not following:
            waiting()
            context.queue.pause()


def _hand_out(context: Context, job: Job, chunk: Chunk, number: int) -> Task:
    """Chunks are taken by their number in their job, so a short job's pass a long job's."""
    with context.database.writing() as connection:
        jobs.advance(connection, job)
        task = chunks.add(connection, job.id, chunk)
        context.queue.put(connection, task, CHUNKS, number)
    return task


def _result(context: Context, job: Job, task: Task | None) -> bytes | None:
    if task is None:
        return b""
    with context.database.reading() as connection:
        if chunks.is_awaited(connection, task):
            return None
    with context.database.writing() as connection:
        jobs.advance(connection, job)
        return chunks.take_result(connection, task)
