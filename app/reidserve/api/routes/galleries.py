"""Galleries."""

from reidserve.api.inputs.json_bodies import Retention, Switch
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import ADMIN, SEARCH, WRITE, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.records.base import Page
from reidserve.records.galleries import Census, Gallery
from reidserve.records.jobs import Accepted
from reidserve.records.privacy import Erasure
from reidserve.service.galleries import galleries
from reidserve.service.models import switching
from reidserve.service.privacy import erasure, retention

router = Router("galleries", "/galleries")


@router.endpoint("GET", "", SEARCH)
def list_galleries(context: AppContext, caller: Caller, paging: Paging) -> Page[Gallery]:
    """List galleries."""
    return Page[Gallery].of(galleries.page(context, paging, caller.galleries))


@router.endpoint("PUT", "/{gallery}", WRITE)
def create_gallery(context: AppContext, gallery: GalleryName) -> Gallery:
    """Create a gallery.

    A new gallery is served by the built-in model. An existing one is returned unchanged.
    """
    return galleries.ensure(context, gallery)


@router.endpoint("GET", "/{gallery}", SEARCH)
def get_gallery(context: AppContext, gallery: GalleryName) -> Gallery:
    """Show a gallery."""
    return galleries.get(context, gallery)


@router.endpoint("GET", "/{gallery}/census", SEARCH)
def get_census(context: AppContext, gallery: GalleryName) -> Census:
    """Count a gallery's people and cameras."""
    return galleries.census(context, gallery)


@router.endpoint("DELETE", "/{gallery}", ADMIN)
def delete_gallery(context: AppContext, gallery: GalleryName) -> Erasure:
    """Delete a gallery with its images."""
    return erasure.erase_gallery(context, gallery)


@router.endpoint("PUT", "/{gallery}/retention", ADMIN)
def set_retention(context: AppContext, gallery: GalleryName, body: Retention) -> Gallery:
    """Set how long images are kept.

    It holds for the images that are there too, labelled or not, and erases older ones soon.
    """
    return retention.set_period(context, gallery, body.days)


@router.endpoint("PUT", "/{gallery}/model", WRITE, status=202, errors=[429])
def switch_model(
    context: AppContext, caller: Caller, gallery: GalleryName, body: Switch
) -> Accepted:
    """Switch a gallery's model.

    The old model serves until the job has succeeded. This is also the way to roll back.
    """
    caller.check_records(context, model_id=body.model_id)
    return Accepted.of(switching.start(context, gallery, body.model_id))
