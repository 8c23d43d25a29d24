"""Feedback on results."""

from typing import Annotated

from fastapi import APIRouter, File

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.forms import Confirming
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import SEARCH, WRITE
from reidserve.api.problems import documented
from reidserve.api.state import AppContext, AppState
from reidserve.records.base import Page
from reidserve.records.galleries import Confirmation
from reidserve.service.galleries import feedback

router = APIRouter(
    prefix="/galleries/{gallery}/confirmations", tags=["feedback"], route_class=GuardedRoute
)


@router.post(
    "",
    summary="Confirm that a probe and a result are one person",
    responses=documented(409, 429, 503),
    openapi_extra=WRITE,
)
async def confirm_match(
    state: AppState, gallery: GalleryName, form: Annotated[Confirming, File()]
) -> Confirmation:
    """Stores the probe, and gives both images one identity, so that training has the pair."""

    def work() -> object:
        if form.image_id:
            return feedback.confirm_stored(state.context, gallery, form.image_id, form.claim())
        [file] = form.incoming()
        return feedback.confirm_file(state.context, gallery, file, form.labels(), form.claim())

    return Confirmation.of(await state.uploads.run(work))


@router.get("", summary="List confirmations", openapi_extra=SEARCH)
def list_confirmations(
    context: AppContext, gallery: GalleryName, paging: Paging
) -> Page[Confirmation]:
    return Page[Confirmation].of(feedback.page(context, gallery, paging))


@router.delete(
    "/{confirmation_id}",
    summary="Undo a confirmation",
    status_code=204,
    responses=documented(409),
    openapi_extra=WRITE,
)
def undo_confirmation(context: AppContext, gallery: GalleryName, confirmation_id: str) -> None:
    feedback.undo(context, gallery, confirmation_id)
