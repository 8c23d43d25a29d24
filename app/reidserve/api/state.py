"""What routes share, and how they ask for it."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Annotated, TypeVar, cast

from fastapi import Depends, Request

from reidserve.api.metrics import Metrics
from reidserve.service import tracing
from reidserve.service.context import Context
from reidserve.service.errors import BusyError
from reidserve.service.startup import WarmUp
from reidserve.service.threads import limit_this_thread

Outcome = TypeVar("Outcome")


class Lane:
    """A few threads for one kind of heavy request, and a queue of bounded length before them.

    Searches and uploads have a lane each, so that neither waits for the other, and light calls wait
    for neither. Use it from the event loop only.
    """

    def __init__(self, threads: int, length: int) -> None:
        self._threads = ThreadPoolExecutor(threads, "requests", limit_this_thread)
        self._width, self._length = threads, length
        self._admitted = self._submitted = 0

    def admitted(self) -> int:
        return self._admitted

    def waiting(self) -> int:
        """Those that have been received whole, and have no thread yet."""
        return max(0, self._submitted - self._width)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue, from before the body is read until the work is done."""
        if self._admitted >= self._length:
            raise BusyError(
                f"The server is busy with its limit of {self._length} such requests "
                "(REID_MAX_QUEUED_REQUESTS). Send this one again shortly."
            )
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def run(self, work: Callable[[], Outcome]) -> Outcome:
        start = perf_counter()

        def begin() -> Outcome:
            tracing.note("wait", start)
            return work()

        loop, traced = asyncio.get_running_loop(), contextvars.copy_context()
        self._submitted += 1
        try:
            return await loop.run_in_executor(self._threads, traced.run, begin)
        finally:
            self._submitted -= 1


@dataclass(frozen=True)
class State:
    context: Context
    warm_up: WarmUp
    uploads: Lane
    searches: Lane
    metrics: Metrics
    probes: Lane = field(default_factory=lambda: Lane(1, 1))
    """For `/readyz`, so that a database that hangs holds up only this one thread."""
    stopping: threading.Event = field(default_factory=threading.Event)


async def state_of(request: Request) -> State:
    return cast(State, request.app.state.reid)


async def _context_of(request: Request) -> Context:
    return (await state_of(request)).context


AppState = Annotated[State, Depends(state_of)]
AppContext = Annotated[Context, Depends(_context_of)]
