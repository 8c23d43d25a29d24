"""From the names and ids in a request to records, or to an error that says what is missing."""

import re
from collections.abc import Iterable

import sqlalchemy as sa

from reidserve.datasets.records import tidy
from reidserve.service.errors import NotFoundError
from reidserve.storage.galleries import confirmations, galleries, identities, images, tracks
from reidserve.storage.jobs import jobs
from reidserve.storage.models import models
from reidserve.storage.paging import PageRequest
from reidserve.storage.scope import GalleryScope

NUMBER = "[1-9][0-9]{0,17}"
"""How an id that the database generated is written. Users treat it as opaque text."""


def row_id(text: str) -> int:
    """The id that a user's text stands for, or else 0, which no row has."""
    return int(text) if re.fullmatch(NUMBER, text) else 0


def gallery(connection: sa.Connection, name: str) -> galleries.Gallery:
    if found := galleries.by_name(connection, name):
        return found
    raise _no_gallery(name)


def gallery_to_change(connection: sa.Connection, name: str) -> galleries.Gallery:
    """The gallery, locked, at the revision that this transaction makes."""
    if found := galleries.revise(connection, gallery(connection, name).id):
        return found
    raise _no_gallery(name)


def galleries_locked(
    connection: sa.Connection, names: Iterable[str], against: galleries.LockMode = "deletion"
) -> list[galleries.Gallery]:
    """The galleries, by rising id, locked until the commit."""
    named = {gallery(connection, name).id: name for name in names}
    found = galleries.lock(connection, named, against)
    if gone := named.keys() - {each.id for each in found}:
        raise _no_gallery(named[gone.pop()])
    return found


def image(connection: sa.Connection, owner: galleries.Gallery, image_id: str) -> images.Image:
    for found in images.by_ids(connection, [row_id(image_id)]).values():
        if found.gallery_id == owner.id:
            return found
    raise NotFoundError(
        f"Gallery {owner.name!r} has no image {image_id!r}. List its images to see their ids."
    )


def track(connection: sa.Connection, owner: galleries.Gallery, track: str) -> tracks.Track:
    if found := tracks.by_id(connection, owner.id, row_id(track)):
        return found
    raise NotFoundError(
        f"Gallery {owner.name!r} has no track {track!r}. List its tracks to see their ids, which "
        "differ from the camera's track_id."
    )


def identity(connection: sa.Connection, owner: galleries.Gallery, name: str) -> identities.Identity:
    """The person who is stored under exactly this name, or else under its tidy form."""
    for spelling in dict.fromkeys((name, tidy(name))):
        if found := identities.by_name(connection, owner.id, spelling):
            return found
    raise NotFoundError(
        f"Gallery {owner.name!r} has no identity {name!r}. List its identities to see their names."
    )


def camera(connection: sa.Connection, owner: galleries.Gallery, name: str) -> str:
    """The camera's name as it is stored: exactly this one, or else one that looks the same."""
    if images.page(connection, owner.id, PageRequest(limit=1), camera=name).items:
        return name
    known = galleries.census(connection, owner).cameras
    if alike := [each for each in known if tidy(each) == tidy(name)]:
        return alike[0]
    raise NotFoundError(
        f"Gallery {owner.name!r} has no image from camera {name!r}. Its census lists its cameras."
    )


def label_filters(
    connection: sa.Connection,
    owner: galleries.Gallery,
    person: str | None,
    camera_name: str | None,
    unlabelled: bool,
) -> dict[str, int | str | None]:
    """The values that the columns of listed images or tracks must have. Raises if none can."""
    equal_to: dict[str, int | str | None] = {}
    if camera_name:
        equal_to["camera"] = camera(connection, owner, camera_name)
    if person:
        equal_to["identity_id"] = identity(connection, owner, person).id
    if unlabelled and equal_to.setdefault("identity_id", None):
        raise NotFoundError("An image that has an identity is never unlabelled.")
    return equal_to


def confirmation(
    connection: sa.Connection, owner: galleries.Gallery, confirmation_id: str
) -> confirmations.Confirmation:
    if found := confirmations.latest(connection, id=row_id(confirmation_id), gallery_id=owner.id):
        return found
    raise NotFoundError(
        f"Gallery {owner.name!r} has no confirmation {confirmation_id!r}. It may have been undone."
    )


def model(connection: sa.Connection, model_id: str, within: GalleryScope = None) -> models.Model:
    if found := models.by_id(connection, model_id, within):
        return found
    raise NotFoundError(f"There is no model {model_id!r}. List the models to see their ids.")


def job(connection: sa.Connection, job_id: str, within: GalleryScope = None) -> jobs.Job:
    if found := jobs.by_id(connection, row_id(job_id), within):
        return found
    raise NotFoundError(f"There is no job {job_id!r}. List the jobs to see their ids.")


def _no_gallery(name: str) -> NotFoundError:
    return NotFoundError(f"There is no gallery {name!r}. Check the name, or create it first.")
