"""What routes share, and how they ask for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, TypeVar, cast

import anyio.to_thread
from fastapi import Depends, Request

from reidserve.service.context import Context
from reidserve.service.errors import BusyError
from reidserve.service.startup import WarmUp

Outcome = TypeVar("Outcome")


class Lane:
    """A few threads for one kind of heavy request, and a queue of bounded length before them.

    Searches and uploads have a lane each, so that neither waits for the other, and light calls wait
    for neither. Use it from the event loop only.
    """

    def __init__(self, threads: int, length: int) -> None:
        self._threads = anyio.CapacityLimiter(threads)
        self._length = length
        self._admitted = 0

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
        return await anyio.to_thread.run_sync(work, limiter=self._threads)


@dataclass(frozen=True)
class State:
    context: Context
    warm_up: WarmUp
    uploads: Lane
    searches: Lane


async def state_of(request: Request) -> State:
    return cast(State, request.app.state.reid)


async def _context_of(request: Request) -> Context:
    return (await state_of(request)).context


AppState = Annotated[State, Depends(state_of)]
AppContext = Annotated[Context, Depends(_context_of)]
