"""Galleries."""

from fastapi import APIRouter

from reidserve.api.fields import GalleryName, Paging
from reidserve.api.problems import documented
from reidserve.api.routing import JsonRoute
from reidserve.api.schemas import Accepted, Census, Gallery, Page, Switch
from reidserve.api.state import AppContext
from reidserve.service import galleries, switching

router = APIRouter(prefix="/galleries", tags=["galleries"], route_class=JsonRoute)


@router.get("", summary="List galleries")
def list_galleries(context: AppContext, paging: Paging) -> Page[Gallery]:
    return Page[Gallery].of(galleries.page(context, paging))


@router.put("/{gallery}", summary="Create a gallery")
def create_gallery(context: AppContext, gallery: GalleryName) -> Gallery:
    """A new gallery is served by the built-in model. An existing one is returned unchanged."""
    return Gallery.of(galleries.ensure(context, gallery))


@router.get("/{gallery}", summary="Show a gallery")
def get_gallery(context: AppContext, gallery: GalleryName) -> Gallery:
    return Gallery.of(galleries.get(context, gallery))


@router.get("/{gallery}/census", summary="Count a gallery's people and cameras")
def get_census(context: AppContext, gallery: GalleryName) -> Census:
    return Census.of(galleries.census(context, gallery))


@router.delete("/{gallery}", summary="Delete a gallery with its images", status_code=204)
def delete_gallery(context: AppContext, gallery: GalleryName) -> None:
    galleries.delete(context, gallery)


@router.put(
    "/{gallery}/model",
    summary="Switch a gallery's model",
    status_code=202,
    responses=documented(429),
)
def switch_model(context: AppContext, gallery: GalleryName, body: Switch) -> Accepted:
    """The old model serves until the job has succeeded. This is also the way to roll back."""
    return Accepted.of(switching.start(context, gallery, body.model_id))
