"""A gallery's people."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.json_bodies import Renaming
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import SEARCH, WRITE
from reidserve.api.state import AppContext
from reidserve.datasets.records import Name, tidy
from reidserve.records.base import Page
from reidserve.records.galleries import Identity
from reidserve.records.privacy import Erasure
from reidserve.service.galleries import identities
from reidserve.service.privacy import erasure

router = APIRouter(
    prefix="/galleries/{gallery}/identities", tags=["identities"], route_class=GuardedRoute
)

IdentityName = Annotated[Name, Path(description="Percent-encoded.", examples=["Zoë"])]


@router.get("", summary="List identities", openapi_extra=SEARCH)
def list_identities(
    context: AppContext,
    gallery: GalleryName,
    paging: Paging,
    contains: Annotated[Name | None, Query(description="Only names with this text.")] = None,
) -> Page[Identity]:
    return Page[Identity].of(identities.page(context, gallery, paging, contains and tidy(contains)))


@router.get("/{name:path}", summary="Show an identity", openapi_extra=SEARCH)
def get_identity(context: AppContext, gallery: GalleryName, name: IdentityName) -> Identity:
    return Identity.of(identities.get(context, gallery, name))


@router.patch(
    "/{name:path}", summary="Rename an identity, or merge it into another", openapi_extra=WRITE
)
def rename_identity(
    context: AppContext, gallery: GalleryName, name: IdentityName, body: Renaming
) -> Identity:
    return Identity.of(identities.rename(context, gallery, name, body.name))


@router.delete("/{name:path}", summary="Erase an identity with its images", openapi_extra=WRITE)
def erase_identity(context: AppContext, gallery: GalleryName, name: IdentityName) -> Erasure:
    """Unfinished imports into the gallery fail, since their archives may show this person."""
    return Erasure.of(erasure.erase_person(context, gallery, name))
