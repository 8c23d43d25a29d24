"""Whether a jump of the clock has paused expiry."""

from reidserve.api.permissions import ADMIN, SERVER_ADMIN
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.records.privacy import Expiry
from reidserve.service.privacy import expiry

router = Router("expiry", "/expiry")


@router.endpoint("GET", "", ADMIN)
def get_expiry(context: AppContext) -> Expiry:
    """Show whether expiry is paused.

    It pauses when the clock jumps, or no server has run, for over two hours.
    """
    return expiry.state(context)


@router.endpoint("POST", "/resume", SERVER_ADMIN)
def resume_expiry(context: AppContext) -> Expiry:
    """Confirm that the clock is right.

    The images and audit entries that are due by the server's clock are then erased.
    """
    return expiry.confirm_clock(context)
