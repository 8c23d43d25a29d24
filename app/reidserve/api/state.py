"""What routes share, and how they ask for it."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, TypeVar, cast

from fastapi import Depends, Request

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
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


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
