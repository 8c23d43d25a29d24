"""Showing and relabelling stored images."""

import sys
from collections.abc import Mapping
from typing import Any

from reidserve.imaging import decode
from reidserve.records.galleries import ImagePage
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.errors import NotFoundError
from reidserve.storage.galleries import images, labels
from reidserve.storage.galleries.images import Image
from reidserve.storage.paging import PageRequest


def get(context: Context, gallery_name: str, image_id: str) -> Image:
    with context.database.reading() as connection:
        return lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)


def content(context: Context, gallery_name: str, image_id: str) -> tuple[bytes, str]:
    """The file as it was uploaded, and its media type."""
    with context.database.reading() as connection:
        image = lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)
        return images.content(connection, image.id), image.media_type


def thumbnail(context: Context, gallery_name: str, image_id: str) -> bytes:
    """A thumbnail is made on each request, so that there is no second copy to erase."""
    return decode.thumbnail(content(context, gallery_name, image_id)[0], max_pixels=sys.maxsize)


def page(
    context: Context,
    gallery_name: str,
    request: PageRequest,
    identity: str | None = None,
    external_id: str | None = None,
    camera: str | None = None,
    unlabelled: bool = False,
) -> ImagePage:
    """A person or a camera that the gallery does not have gives no images, and a warning."""
    with context.database.reading() as connection:
        gallery = lookup.gallery(connection, gallery_name)
        try:
            equal_to = lookup.label_filters(connection, gallery, identity, camera, unlabelled)
        except NotFoundError as error:
            return ImagePage(items=[], next_cursor=None, warnings=[str(error)])
        if external_id:
            equal_to["external_id"] = external_id
        found = images.page(connection, gallery.id, request, **equal_to)
        return ImagePage.of(vars(found) | {"warnings": []})


def relabel(
    context: Context, gallery_name: str, image_id: str, changes: Mapping[str, Any]
) -> Image:
    """Set the given fields of `ImageLabels`, and keep the others."""
    limits.check_metadata(context.settings, changes.get("metadata"))
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        if changes:
            image = lookup.image(connection, gallery, image_id)
            labels.relabel(connection, gallery, image, changes)
        return lookup.image(connection, gallery, image_id)
