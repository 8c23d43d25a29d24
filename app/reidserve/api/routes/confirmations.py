"""Feedback on results."""

from typing import Annotated

from fastapi import File

from reidserve.api.inputs.forms import Confirming
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import SEARCH, WRITE
from reidserve.api.probes import run_on_crops
from reidserve.api.router import Router
from reidserve.api.state import AppContext, AppState
from reidserve.records.base import Page
from reidserve.records.galleries import Confirmation
from reidserve.service.galleries import feedback
from reidserve.service.limits import IncomingFile

router = Router("feedback", "/galleries/{gallery}/confirmations")


@router.endpoint("POST", "", WRITE, errors=[409, 429, 503])
async def confirm_match(
    state: AppState, gallery: GalleryName, form: Annotated[Confirming, File()]
) -> Confirmation:
    """Confirm that a probe and a result are one person.

    Stores the probe, and gives both images and their tracks one identity.
    """

    def work(files: list[IncomingFile]) -> object:
        if form.image_id:
            return feedback.confirm_stored(state.context, gallery, form.image_id, form.claim())
        [file] = files
        return feedback.confirm_file(state.context, gallery, file, form.labels(), form.claim())

    return Confirmation.of(await run_on_crops(state, state.uploads, form, work))


@router.endpoint("GET", "", SEARCH)
def list_confirmations(
    context: AppContext, gallery: GalleryName, paging: Paging
) -> Page[Confirmation]:
    """List confirmations."""
    return Page[Confirmation].of(feedback.page(context, gallery, paging))


@router.endpoint("DELETE", "/{confirmation_id}", WRITE, status=204, errors=[409])
def undo_confirmation(context: AppContext, gallery: GalleryName, confirmation_id: str) -> None:
    """Undo a confirmation."""
    feedback.undo(context, gallery, confirmation_id)
