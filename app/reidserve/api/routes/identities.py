"""A gallery's people."""

from typing import Annotated

from fastapi import Path, Query

from reidserve.api.inputs.json_bodies import Renaming
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import SEARCH, WRITE
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.datasets.records import Name, tidy
from reidserve.records.base import Page
from reidserve.records.galleries import Identity
from reidserve.records.privacy import Erasure
from reidserve.service.galleries import identities
from reidserve.service.privacy import erasure

router = Router("identities", "/galleries/{gallery}/identities")

IdentityName = Annotated[Name, Path(description="Percent-encoded.", examples=["Zoë"])]


@router.endpoint("GET", "", SEARCH)
def list_identities(
    context: AppContext,
    gallery: GalleryName,
    paging: Paging,
    contains: Annotated[Name | None, Query(description="Only names with this text.")] = None,
) -> Page[Identity]:
    """List identities."""
    return Page[Identity].of(identities.page(context, gallery, paging, contains and tidy(contains)))


@router.endpoint("GET", "/{name:path}", SEARCH)
def get_identity(context: AppContext, gallery: GalleryName, name: IdentityName) -> Identity:
    """Show an identity."""
    return identities.get(context, gallery, name)


@router.endpoint("PATCH", "/{name:path}", WRITE)
def rename_identity(
    context: AppContext, gallery: GalleryName, name: IdentityName, body: Renaming
) -> Identity:
    """Rename an identity, or merge it into another."""
    return identities.rename(context, gallery, name, body.name)


@router.endpoint("DELETE", "/{name:path}", WRITE)
def erase_identity(context: AppContext, gallery: GalleryName, name: IdentityName) -> Erasure:
    """Erase an identity with its images and whole tracks.

    Unfinished imports into the gallery fail, since their archives may show this person.
    """
    return erasure.erase_person(context, gallery, name)
