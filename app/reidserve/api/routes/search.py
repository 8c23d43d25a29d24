"""Search and verification."""

from typing import Annotated

from fastapi import File

from reidserve.api.inputs.forms import BatchSearch, Pair, Search
from reidserve.api.inputs.parameters import GalleryName
from reidserve.api.permissions import SEARCH, Caller
from reidserve.api.probes import run_on_crops
from reidserve.api.router import Router
from reidserve.api.state import AppState
from reidserve.records.search import Answer, Outcomes, Verification
from reidserve.service.ingest.detection import search_people
from reidserve.service.limits import IncomingFile
from reidserve.service.privacy import audit
from reidserve.service.search.search import search, search_batch, search_stored, search_track
from reidserve.service.search.verification import verify

router = Router("search")
_ERRORS = (409, 429, 503)


@router.endpoint("POST", "/galleries/{gallery}/search", SEARCH, errors=_ERRORS)
async def search_gallery(
    state: AppState, gallery: GalleryName, form: Annotated[Search, File()]
) -> Answer:
    """Rank a gallery for a probe.

    `top_k` never changes the first results. The probe is not stored.
    """

    def work(files: list[IncomingFile]) -> Answer:
        if form.image_id:
            answer = search_stored(state.context, gallery, form.image_id, form.query())
            audit.note(state.context, "search_stored", gallery, image_id=form.image_id)
        elif form.track:
            answer = search_track(state.context, gallery, form.track, form.query())
            audit.note(state.context, "search_track", gallery, track=form.track)
        else:
            answer = search(state.context, gallery, files, form.query())
            audit.note(state.context, "search", gallery)
        return answer

    return await run_on_crops(state, state.searches, form, work)


@router.endpoint("POST", "/galleries/{gallery}/search/batch", SEARCH, errors=_ERRORS)
async def search_gallery_in_batch(
    state: AppState, gallery: GalleryName, form: Annotated[BatchSearch, File()]
) -> Outcomes:
    """Rank a gallery for each of many probes.

    The probes are described together, which is faster. A bad file fails by itself.
    """

    def work() -> Outcomes:
        rank = search_people if form.detect else search_batch
        outcomes = rank(state.context, gallery, form.incoming(), form.query())
        audit.note(state.context, "search_batch", gallery, probe_count=len(outcomes))
        return Outcomes(items=outcomes)

    return await state.batches.run(work)


@router.endpoint("POST", "/verify", SEARCH, errors=_ERRORS)
async def verify_pair(
    state: AppState, caller: Caller, form: Annotated[Pair, File()]
) -> Verification:
    """Say whether two images show one person.

    Neither image is stored.
    """

    def work(files: list[IncomingFile]) -> Verification:
        caller.check_galleries(form.gallery)
        caller.check_records(state.context, model_id=form.model_id)
        rate = form.false_match_rate
        verdict = verify(state.context, files, rate, form.gallery, form.model_id)
        audit.note(state.context, "verify", form.gallery, model_id=verdict.model_id)
        return verdict

    return await run_on_crops(state, state.searches, form, work)
