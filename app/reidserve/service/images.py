"""Showing and relabelling stored images."""

import sys
from collections.abc import Mapping
from typing import Any

from reidserve.imaging import decode
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.storage import identities, images
from reidserve.storage.images import Image
from reidserve.storage.paging import Page, PageRequest


def get(context: Context, gallery_name: str, image_id: str) -> Image:
    with context.database.reading() as connection:
        return lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)


def content(context: Context, gallery_name: str, image_id: str) -> tuple[bytes, str]:
    """The file as it was uploaded, and its media type."""
    with context.database.reading() as connection:
        image = lookup.image(connection, lookup.gallery(connection, gallery_name), image_id)
        return images.content(connection, image.id), image.media_type


def thumbnail(context: Context, gallery_name: str, image_id: str) -> bytes:
    """Made on request, so that there is no second copy to erase."""
    return decode.thumbnail(content(context, gallery_name, image_id)[0], max_pixels=sys.maxsize)


def page(
    context: Context,
    gallery_name: str,
    request: PageRequest,
    identity: str | None = None,
    external_id: str | None = None,
    camera: str | None = None,
    unlabelled: bool = False,
) -> Page[Image]:
    given = {"external_id": external_id, "camera": camera}
    equal_to: dict[str, int | str | None] = {name: value for name, value in given.items() if value}
    if unlabelled:
        equal_to["identity_id"] = None
    with context.database.reading() as connection:
        gallery = lookup.gallery(connection, gallery_name)
        if identity is not None:
            identity_id = identities.id_of(connection, gallery.id, identity)
            if identity_id is None or unlabelled:
                return Page([], None)
            equal_to["identity_id"] = identity_id
        return images.page(connection, gallery.id, request, **equal_to)


def relabel(
    context: Context, gallery_name: str, image_id: str, changes: Mapping[str, Any]
) -> Image:
    """Set the given fields of `ImageLabels`, and keep the others."""
    limits.check_metadata(context.settings, changes.get("metadata"))
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        if changes:
            image = lookup.image(connection, gallery, image_id)
            images.relabel(connection, gallery, image, changes)
        return lookup.image(connection, gallery, image_id)
