"""Bounded thread pools for heavy requests."""

import asyncio
import contextvars
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from time import perf_counter
from typing import TypeVar

from reidserve.host import priority
from reidserve.service.errors import BusyError
from reidserve.service.runtime import timing
from reidserve.service.runtime.threads import limit_bulk_thread, limit_this_thread

Returned = TypeVar("Returned")

SLOW_SECONDS = 2
"""A request whose body takes this long to arrive counts as slow."""


@dataclass(eq=False)
class _Place:
    """One request's place in a pool's queue."""

    share: float
    taken_at: float = field(default_factory=perf_counter)

    def weight(self) -> float:
        """How much of the queue's length it takes: 1, or `share` once its body is slow."""
        return self.share if perf_counter() - self.taken_at >= SLOW_SECONDS else 1


class RequestPool:
    """A few threads for one kind of heavy request, and a queue of bounded length before them.

    Single searches, batches and uploads each have a pool, so that no kind queues behind another.
    While an urgent pool has work, the other pools' threads yield the CPU. Use a pool from the event
    loop only.
    """

    def __init__(self, threads: int, length: int, is_urgent: bool = False) -> None:
        set_up = limit_this_thread if is_urgent else limit_bulk_thread
        self._threads = ThreadPoolExecutor(threads, "requests", set_up)
        self._thread_count, self._length, self._is_urgent = threads, length, is_urgent
        self._places: set[_Place] = set()
        self._submitted = 0

    def admitted(self) -> int:
        return len(self._places)

    def waiting(self) -> int:
        """The number of requests that have arrived whole and have no thread yet."""
        return max(0, self._submitted - self._thread_count)

    @contextmanager
    def place(self, share: float = 1) -> Iterator[None]:
        """Hold a place in the queue, from before the body is read until the work is done.

        `share` is the body's announced size over the largest allowed. A slow body holds only that
        much of a place, so that slow clients keep no others out and memory stays bounded.
        """
        if max(self._submitted, sum(each.weight() for each in self._places)) >= self._length:
            raise BusyError(
                f"The server is busy with its limit of {self._length} such requests "
                "(REID_MAX_QUEUED_REQUESTS). Send this one again shortly."
            )
        self._places.add(place := _Place(share))
        try:
            yield
        finally:
            self._places.remove(place)

    async def run(self, work: Callable[[], Returned]) -> Returned:
        """Run `work` on one of the pool's threads, and record how long it waited."""
        start = perf_counter()

        def begin() -> Returned:
            timing.note("wait", start)
            return work()

        loop, traced = asyncio.get_running_loop(), contextvars.copy_context()
        self._submitted += 1
        try:
            with priority.urgent() if self._is_urgent else nullcontext():
                return await loop.run_in_executor(self._threads, traced.run, begin)
        finally:
            self._submitted -= 1
