"""A gallery's images."""

from typing import Annotated

from fastapi import APIRouter, File, Query, Response

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.forms import Upload
from reidserve.api.inputs.json_bodies import ImageLabels, Keys
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import SEARCH, WRITE
from reidserve.api.problems import documented
from reidserve.api.state import AppContext, AppState
from reidserve.datasets.records import Name
from reidserve.records.galleries import Image, ImagePage
from reidserve.records.uploads import Receipts, StoredKeys
from reidserve.service.galleries import images
from reidserve.service.ingest import uploads
from reidserve.service.privacy import erasure

router = APIRouter(prefix="/galleries/{gallery}/images", tags=["images"], route_class=GuardedRoute)


@router.post(
    "",
    summary="Upload images",
    responses=documented(409, 429, 503),
    response_model_exclude_defaults=True,
    openapi_extra=WRITE,
)
async def upload_images(
    state: AppState, gallery: GalleryName, form: Annotated[Upload, File()]
) -> Receipts:
    """Each file that gets an id is on disk and searchable. A bad file fails by itself."""
    receipts = await state.uploads.run(
        lambda: uploads.upload(state.context, gallery, form.labelled())
    )
    return Receipts.of(
        {"items": [{k: v for k, v in vars(r).items() if v is not None} for r in receipts]}
    )


@router.post("/lookup", summary="See which upload keys are stored", openapi_extra=WRITE)
def look_up_images(context: AppContext, gallery: GalleryName, body: Keys) -> StoredKeys:
    """So that a client which resumes need not send those files."""
    return StoredKeys.of({"ids": uploads.stored_ids(context, gallery, body.upload_keys)})


@router.get("", summary="List images", openapi_extra=SEARCH)
def list_images(
    context: AppContext,
    gallery: GalleryName,
    paging: Paging,
    identity: Annotated[Name | None, Query(description="Only this person's.")] = None,
    external_id: Annotated[Name | None, Query(description="Only those with this id.")] = None,
    camera: Annotated[Name | None, Query(description="Only this camera's.")] = None,
    unlabelled: Annotated[bool, Query(description="Only those without an identity.")] = False,
) -> ImagePage:
    page = images.page(context, gallery, paging, identity, external_id, camera, unlabelled)
    return ImagePage.of(page)


@router.get("/{image_id}", summary="Show an image's record", openapi_extra=SEARCH)
def get_image(context: AppContext, gallery: GalleryName, image_id: str) -> Image:
    return Image.of(images.get(context, gallery, image_id))


@router.get(
    "/{image_id}/content",
    summary="Download an image as it was uploaded",
    response_class=Response,
    responses={200: {"content": {"image/*": {}}}},
    openapi_extra=SEARCH,
)
def get_image_content(context: AppContext, gallery: GalleryName, image_id: str) -> Response:
    content, media_type = images.content(context, gallery, image_id)
    return Response(content, media_type=media_type, headers={"X-Content-Type-Options": "nosniff"})


@router.get(
    "/{image_id}/thumbnail",
    summary="Download a small upright JPEG of an image",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
    openapi_extra=SEARCH,
)
async def get_thumbnail(state: AppState, gallery: GalleryName, image_id: str) -> Response:
    content = await state.thumbnails.run(lambda: images.thumbnail(state.context, gallery, image_id))
    return Response(content, media_type="image/jpeg")


@router.patch("/{image_id}", summary="Change an image's labels", openapi_extra=WRITE)
def relabel_image(
    context: AppContext, gallery: GalleryName, image_id: str, body: ImageLabels
) -> Image:
    changes = body.model_dump(exclude_unset=True)
    return Image.of(images.relabel(context, gallery, image_id, changes))


@router.delete("/{image_id}", summary="Delete an image", status_code=204, openapi_extra=WRITE)
def delete_image(context: AppContext, gallery: GalleryName, image_id: str) -> None:
    erasure.erase_image(context, gallery, image_id)
