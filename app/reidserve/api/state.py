"""The objects that all routes share, as FastAPI dependencies."""

import threading
from dataclasses import dataclass, field
from typing import Annotated, cast

from fastapi import Depends, Request

from reidserve.api.metrics import Metrics
from reidserve.api.request_pool import RequestPool
from reidserve.service.context import Context
from reidserve.service.runtime.startup import WarmUp


@dataclass(frozen=True)
class State:
    context: Context
    warm_up: WarmUp
    uploads: RequestPool
    batches: RequestPool
    searches: RequestPool
    metrics: Metrics
    probes: RequestPool = field(default_factory=lambda: RequestPool(1, 1))
    """The thread of `/readyz`, so that a hanging database blocks no other."""
    thumbnails: RequestPool = field(default_factory=lambda: RequestPool(4, 1))
    """The threads that make thumbnails, so that huge images delay no other call."""
    photos: RequestPool = field(default_factory=lambda: RequestPool(2, 1))
    """The threads that find the person in a probe that is a whole photo."""
    stopping: threading.Event = field(default_factory=threading.Event)


async def state_of(request: Request) -> State:
    return cast(State, request.app.state.reid)


async def _context_of(request: Request) -> Context:
    return (await state_of(request)).context


AppState = Annotated[State, Depends(state_of)]
AppContext = Annotated[Context, Depends(_context_of)]
