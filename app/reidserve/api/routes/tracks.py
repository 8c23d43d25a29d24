"""A gallery's tracks, and a person's route."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import Field
from starlette.routing import Match
from starlette.types import Scope

from reidserve.api.inputs.json_bodies import Incoming
from reidserve.api.inputs.parameters import GalleryName, Paging
from reidserve.api.permissions import SEARCH, WRITE
from reidserve.api.router import GuardedRoute, Router
from reidserve.api.routes.identities import IdentityName
from reidserve.api.state import AppContext
from reidserve.datasets.records import Label, Moment, Name, PersonName
from reidserve.records.base import Page
from reidserve.records.galleries import Image, Track, TrackPage
from reidserve.records.privacy import Erasure
from reidserve.service.galleries import tracks
from reidserve.service.privacy import erasure


class _NotInName(GuardedRoute):
    """Leaves a path that ends in an encoded slash and `route` to the person who is called so."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if (scope.get("raw_path") or b"").lower().endswith(b"%2froute"):
            return Match.NONE, {}
        return super().matches(scope)


class TrackLabel(Incoming):
    identity: PersonName | None = Field(description="Null clears the name.", examples=["Zoë"])


router = Router("tracks", "/galleries/{gallery}")

TrackId = Annotated[str, Path(description="A track's `id`.", examples=["5"])]


@router.endpoint("GET", "/tracks", SEARCH)
def list_tracks(
    context: AppContext,
    gallery: GalleryName,
    paging: Paging,
    identity: Annotated[Name | None, Query(description="Only this person's.")] = None,
    camera: Annotated[Name | None, Query(description="Only this camera's.")] = None,
    track_id: Annotated[Label | None, Query(description="Only those with this number.")] = None,
    unlabelled: Annotated[bool, Query(description="Only those without an identity.")] = False,
    captured_from: Annotated[Moment | None, Query(description="Only those seen since.")] = None,
    captured_before: Annotated[Moment | None, Query(description="Only those seen before.")] = None,
) -> TrackPage:
    """List tracks."""
    return tracks.page(
        context,
        gallery,
        paging,
        identity=identity,
        camera=camera,
        track_id=track_id,
        unlabelled=unlabelled,
        captured_from=captured_from,
        captured_before=captured_before,
    )


@router.endpoint("GET", "/tracks/{track}", SEARCH)
def get_track(context: AppContext, gallery: GalleryName, track: TrackId) -> Track:
    """Show a track."""
    return tracks.get(context, gallery, track)


@router.endpoint("GET", "/tracks/{track}/images", SEARCH)
def list_track_images(
    context: AppContext, gallery: GalleryName, track: TrackId, paging: Paging
) -> Page[Image]:
    """List a track's images."""
    return Page[Image].of(tracks.images_of(context, gallery, track, paging))


@router.endpoint("PATCH", "/tracks/{track}", WRITE)
def label_track(
    context: AppContext, gallery: GalleryName, track: TrackId, body: TrackLabel
) -> Track:
    """Name all images of a track."""
    return tracks.label(context, gallery, track, body.identity)


@router.endpoint("DELETE", "/tracks/{track}", WRITE)
def erase_track(context: AppContext, gallery: GalleryName, track: TrackId) -> Erasure:
    """Erase a track with its images."""
    return erasure.erase_track(context, gallery, track)


router.route_class = _NotInName


@router.endpoint("GET", "/identities/{name:path}/route", SEARCH)
def get_route(
    context: AppContext, gallery: GalleryName, name: IdentityName, paging: Paging
) -> Page[Track]:
    """List a person's tracks in time order."""
    return Page[Track].of(tracks.route(context, gallery, name, paging))
