"""Galleries."""

from fastapi import APIRouter

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.json_bodies import Retention, Switch
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import ADMIN, SEARCH, WRITE, Caller
from reidserve.api.problems import documented
from reidserve.api.state import AppContext
from reidserve.records.base import Page
from reidserve.records.galleries import Census, Gallery
from reidserve.records.jobs import Accepted
from reidserve.records.privacy import Erasure
from reidserve.service.galleries import galleries
from reidserve.service.models import switching
from reidserve.service.privacy import erasure, retention

router = APIRouter(prefix="/galleries", tags=["galleries"], route_class=GuardedRoute)


@router.get("", summary="List galleries", openapi_extra=SEARCH)
def list_galleries(context: AppContext, caller: Caller, paging: Paging) -> Page[Gallery]:
    return Page[Gallery].of(galleries.page(context, paging, caller.galleries))


@router.put("/{gallery}", summary="Create a gallery", openapi_extra=WRITE)
def create_gallery(context: AppContext, gallery: GalleryName) -> Gallery:
    """A new gallery is served by the built-in model. An existing one is returned unchanged."""
    return Gallery.of(galleries.ensure(context, gallery))


@router.get("/{gallery}", summary="Show a gallery", openapi_extra=SEARCH)
def get_gallery(context: AppContext, gallery: GalleryName) -> Gallery:
    return Gallery.of(galleries.get(context, gallery))


@router.get(
    "/{gallery}/census", summary="Count a gallery's people and cameras", openapi_extra=SEARCH
)
def get_census(context: AppContext, gallery: GalleryName) -> Census:
    return Census.of(galleries.census(context, gallery))


@router.delete("/{gallery}", summary="Delete a gallery with its images", openapi_extra=ADMIN)
def delete_gallery(context: AppContext, gallery: GalleryName) -> Erasure:
    return Erasure.of(erasure.erase_gallery(context, gallery))


@router.put("/{gallery}/retention", summary="Set how long images are kept", openapi_extra=ADMIN)
def set_retention(context: AppContext, gallery: GalleryName, body: Retention) -> Gallery:
    """It holds for the images that are there too, labelled or not, and erases older ones soon."""
    return Gallery.of(retention.set_period(context, gallery, body.days))


@router.put(
    "/{gallery}/model",
    summary="Switch a gallery's model",
    status_code=202,
    responses=documented(429),
    openapi_extra=WRITE,
)
def switch_model(
    context: AppContext, caller: Caller, gallery: GalleryName, body: Switch
) -> Accepted:
    """The old model serves until the job has succeeded. This is also the way to roll back."""
    caller.check_records(context, model_id=body.model_id)
    return Accepted.of(switching.start(context, gallery, body.model_id))
