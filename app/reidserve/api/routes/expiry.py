"""Whether a jump of the clock has paused expiry."""

from fastapi import APIRouter

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.permissions import ADMIN, SERVER_ADMIN
from reidserve.api.state import AppContext
from reidserve.records.privacy import Expiry
from reidserve.service.privacy import expiry

router = APIRouter(prefix="/expiry", tags=["expiry"], route_class=GuardedRoute)


@router.get("", summary="Show whether expiry is paused", openapi_extra=ADMIN)
def get_expiry(context: AppContext) -> Expiry:
    """It pauses when the clock jumps, or no server has run, for over two hours."""
    return Expiry.of(expiry.state(context))


@router.post("/resume", summary="Confirm that the clock is right", openapi_extra=SERVER_ADMIN)
def resume_expiry(context: AppContext) -> Expiry:
    """The images and audit entries that are due by the server's clock are then erased."""
    return Expiry.of(expiry.confirm_clock(context))
