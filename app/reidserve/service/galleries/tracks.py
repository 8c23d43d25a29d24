"""Showing and labelling tracks, and a person's route."""

from datetime import datetime

from reidserve.records.galleries import TrackPage
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import InvalidRequestError, NotFoundError
from reidserve.storage.galleries import images, labels, tracks
from reidserve.storage.galleries.images import Image
from reidserve.storage.galleries.tracks import Track
from reidserve.storage.paging import Page, PageRequest


def get(context: Context, gallery_name: str, track: str) -> Track:
    with context.database.reading() as connection:
        return lookup.track(connection, lookup.gallery(connection, gallery_name), track)


def page(
    context: Context,
    gallery_name: str,
    request: PageRequest,
    *,
    identity: str | None = None,
    camera: str | None = None,
    track_id: str | None = None,
    unlabelled: bool = False,
    captured_from: datetime | None = None,
    captured_before: datetime | None = None,
) -> TrackPage:
    """A person or a camera that the gallery does not have gives no tracks, and a warning."""
    if captured_from and captured_before and captured_from > captured_before:
        raise InvalidRequestError("captured_from is later than captured_before.")
    with context.database.reading() as connection:
        gallery = lookup.gallery(connection, gallery_name)
        try:
            equal_to = lookup.label_filters(connection, gallery, identity, camera, unlabelled)
        except NotFoundError as error:
            return TrackPage(items=[], next_cursor=None, warnings=[str(error)])
        if track_id:
            equal_to["track_id"] = track_id
        found = tracks.page(
            connection, gallery.id, request, captured_from, captured_before, **equal_to
        )
        return TrackPage.of(vars(found) | {"warnings": []})


def images_of(context: Context, gallery_name: str, track: str, request: PageRequest) -> Page[Image]:
    with context.database.reading() as connection:
        found = lookup.track(connection, lookup.gallery(connection, gallery_name), track)
        return images.page_of_track(connection, int(found.id), request)


def route(context: Context, gallery_name: str, name: str, request: PageRequest) -> Page[Track]:
    """A person's tracks in time order. Those without a time come last."""
    with context.database.reading() as connection:
        gallery = lookup.gallery(connection, gallery_name)
        person = lookup.identity(connection, gallery, name)
        after = lookup.track(connection, gallery, str(request.cursor)) if request.cursor else None
        return tracks.route(connection, person.id, request, after)


def label(context: Context, gallery_name: str, track: str, name: str | None) -> Track:
    """Give every image of a track a name, or none."""
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        found = lookup.track(connection, gallery, track)
        labels.name_track(connection, gallery, int(found.id), name)
        return lookup.track(connection, gallery, track)
