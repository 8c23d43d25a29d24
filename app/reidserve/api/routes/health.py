"""Probes for a load balancer or a container runtime. They need no key."""

from fastapi import APIRouter

from reidserve.api.problems import documented
from reidserve.api.schemas import Status
from reidserve.api.state import AppState

router = APIRouter(tags=["health"])


@router.get("/healthz", summary="See that the server is alive")
async def health() -> Status:
    return Status(status="ok")


@router.get("/readyz", summary="See that searches run at full speed", responses=documented(503))
async def readiness(state: AppState) -> Status:
    """Until they do, the answer is 503, and says why."""
    state.warm_up.check()
    return Status(status="ok")
