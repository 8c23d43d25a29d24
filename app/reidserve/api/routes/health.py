"""Probes for a load balancer or a container runtime. They need no key."""

import asyncio

from fastapi import APIRouter
from pydantic import Field

from reidserve.api.problems import documented
from reidserve.api.state import AppState
from reidserve.records.base import Reply
from reidserve.service.errors import NotReadyError
from reidserve.service.runtime import monitoring
from reidserve.service.runtime.faults import DatabaseUnavailableError

_DATABASE_SECONDS = 2

router = APIRouter(tags=["health"])


class Status(Reply):
    status: str = Field(examples=["ok"])


@router.get("/healthz", summary="See that the server is alive")
async def health() -> Status:
    return Status(status="ok")


@router.get("/readyz", summary="See that searches run at full speed", responses=documented(503))
async def readiness(state: AppState) -> Status:
    """Until they do, the answer is 503, and says why."""
    if state.stopping.is_set():
        raise NotReadyError("The server is shutting down. Use another, or wait for its restart.")
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            await state.probes.run(lambda: monitoring.check_database(state.context))
    except TimeoutError:
        raise DatabaseUnavailableError from None
    state.warm_up.check()
    return Status(status="ok")
