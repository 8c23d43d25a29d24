"""A gallery's images."""

from typing import Annotated

from fastapi import File, Query, Response

from reidserve.api.inputs.forms import Upload
from reidserve.api.inputs.json_bodies import ImageLabels, Keys
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import SEARCH, WRITE
from reidserve.api.router import Router
from reidserve.api.state import AppContext, AppState
from reidserve.datasets.records import Name
from reidserve.records.galleries import Image, ImagePage
from reidserve.records.uploads import Receipts, StoredKeys
from reidserve.service.galleries import images
from reidserve.service.ingest import uploads
from reidserve.service.ingest.detection import upload_people
from reidserve.service.privacy import erasure

router = Router("images", "/galleries/{gallery}/images")


@router.endpoint("POST", "", WRITE, errors=[409, 429, 503], response_model_exclude_defaults=True)
async def upload_images(
    state: AppState, gallery: GalleryName, form: Annotated[Upload, File()]
) -> Receipts:
    """Upload images.

    Each file that gets an id is on disk and searchable. A bad file fails by itself. With
    `detect`, there is a receipt for each person.
    """
    upload = upload_people if form.detect else uploads.upload
    receipts = await state.uploads.run(lambda: upload(state.context, gallery, form.labelled()))
    return Receipts.of({"items": receipts})


@router.endpoint("POST", "/lookup", WRITE)
def look_up_images(context: AppContext, gallery: GalleryName, body: Keys) -> StoredKeys:
    """See which upload keys are stored.

    So that a client which resumes need not send those files.
    """
    return StoredKeys.of({"ids": uploads.stored_ids(context, gallery, body.upload_keys)})


@router.endpoint("GET", "", SEARCH)
def list_images(
    context: AppContext,
    gallery: GalleryName,
    paging: Paging,
    identity: Annotated[Name | None, Query(description="Only this person's.")] = None,
    external_id: Annotated[Name | None, Query(description="Only those with this id.")] = None,
    camera: Annotated[Name | None, Query(description="Only this camera's.")] = None,
    unlabelled: Annotated[bool, Query(description="Only those without an identity.")] = False,
) -> ImagePage:
    """List images."""
    return images.page(context, gallery, paging, identity, external_id, camera, unlabelled)


@router.endpoint("GET", "/{image_id}", SEARCH)
def get_image(context: AppContext, gallery: GalleryName, image_id: str) -> Image:
    """Show an image's record."""
    return Image.of(images.get(context, gallery, image_id))


@router.endpoint("GET", "/{image_id}/content", SEARCH, media_type="image/*")
def get_image_content(context: AppContext, gallery: GalleryName, image_id: str) -> Response:
    """Download an image as it was uploaded."""
    content, media_type = images.content(context, gallery, image_id)
    return Response(content, media_type=media_type, headers={"X-Content-Type-Options": "nosniff"})


@router.endpoint("GET", "/{image_id}/thumbnail", SEARCH, media_type="image/jpeg")
async def get_thumbnail(state: AppState, gallery: GalleryName, image_id: str) -> Response:
    """Download a small upright JPEG of an image."""
    content = await state.thumbnails.run(lambda: images.thumbnail(state.context, gallery, image_id))
    return Response(content, media_type="image/jpeg")


@router.endpoint("PATCH", "/{image_id}", WRITE)
def relabel_image(
    context: AppContext, gallery: GalleryName, image_id: str, body: ImageLabels
) -> Image:
    """Change an image's labels."""
    changes = body.model_dump(exclude_unset=True)
    return Image.of(images.relabel(context, gallery, image_id, changes))


@router.endpoint("DELETE", "/{image_id}", WRITE, status=204)
def delete_image(context: AppContext, gallery: GalleryName, image_id: str) -> None:
    """Delete an image."""
    erasure.erase_image(context, gallery, image_id)
