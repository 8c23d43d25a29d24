"""What routes share, and how they ask for it."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from time import perf_counter
from typing import Annotated, TypeVar, cast

from fastapi import Depends, Request

from reidserve.api.metrics import Metrics
from reidserve.host import priority
from reidserve.service.context import Context
from reidserve.service.errors import BusyError
from reidserve.service.runtime import timing
from reidserve.service.runtime.startup import WarmUp
from reidserve.service.runtime.threads import limit_bulk_thread, limit_this_thread

Returned = TypeVar("Returned")

SLOW_SECONDS = 2
"""A body that has taken this long is slow, and may have stalled."""


@dataclass(eq=False)
class _Place:
    share: float
    taken_at: float = field(default_factory=perf_counter)

    def weight(self) -> float:
        return self.share if perf_counter() - self.taken_at >= SLOW_SECONDS else 1


class RequestPool:
    """A few threads for one kind of heavy request, and a queue of bounded length before them.

    Lone searches, batches and uploads have a lane each, so that none queues behind another, and
    light calls behind none. The other lanes give way while an urgent one has work. Use it from the
    event loop only.
    """

    def __init__(self, threads: int, length: int, is_urgent: bool = False) -> None:
        set_up = limit_this_thread if is_urgent else limit_bulk_thread
        self._threads = ThreadPoolExecutor(threads, "requests", set_up)
        self._width, self._length, self._is_urgent = threads, length, is_urgent
        self._places: set[_Place] = set()
        self._submitted = 0

    def admitted(self) -> int:
        return len(self._places)

    def waiting(self) -> int:
        """Those that have been received whole, and have no thread yet."""
        return max(0, self._submitted - self._width)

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


@dataclass(frozen=True)
class State:
    context: Context
    warm_up: WarmUp
    uploads: RequestPool
    batches: RequestPool
    searches: RequestPool
    metrics: Metrics
    probes: RequestPool = field(default_factory=lambda: RequestPool(1, 1))
    """For `/readyz`, so that a database that hangs holds up only this one thread."""
    thumbnails: RequestPool = field(default_factory=lambda: RequestPool(4, 1))
    """So that the thumbnails of huge images hold up no light call."""
    stopping: threading.Event = field(default_factory=threading.Event)


async def state_of(request: Request) -> State:
    return cast(State, request.app.state.reid)


async def _context_of(request: Request) -> Context:
    return (await state_of(request)).context


AppState = Annotated[State, Depends(state_of)]
AppContext = Annotated[Context, Depends(_context_of)]
