"""Whether a jump of the clock has paused expiry."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import Field

from reidserve.api.rights import ADMIN, SERVER_ADMIN
from reidserve.api.routing import JsonRoute
from reidserve.api.schemas import Outgoing
from reidserve.api.state import AppContext
from reidserve.service.privacy import expiry

router = APIRouter(prefix="/expiry", tags=["expiry"], route_class=JsonRoute)


class Expiry(Outgoing):
    paused: bool = Field(description="If so, no image and no audit entry expires.")
    trusted_at: datetime = Field(description="When the clock was last trusted.")
    resumes_at: datetime | None = Field(description="If it is paused and a server keeps running.")


@router.get("", summary="Show whether expiry is paused", openapi_extra=ADMIN)
def get_expiry(context: AppContext) -> Expiry:
    """It pauses when the clock jumps, or no server has run, for over two hours."""
    return Expiry.of(expiry.state(context))


@router.post("/resume", summary="Confirm that the clock is right", openapi_extra=SERVER_ADMIN)
def resume_expiry(context: AppContext) -> Expiry:
    """The images and audit entries that are due by the server's clock are then erased."""
    return Expiry.of(expiry.confirm_clock(context))
