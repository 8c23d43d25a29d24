"""Changing the labels of images and tracks, by the rules that keep each track one person's.

Each function takes the gallery as `galleries.revise` returned it in the same transaction.
"""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from reidserve.storage.galleries import (
    changes,
    confirmations,
    identities,
    naming,
    tags,
    track_placement,
)
from reidserve.storage.galleries import tracks as stored_tracks
from reidserve.storage.galleries.confirmations import Confirmation
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.galleries.images import Image
from reidserve.storage.galleries.track_placement import Arrival
from reidserve.storage.models import models
from reidserve.storage.tables import images, tracks

_PLACING = {"camera", "track_id", "captured_at"}
"""The labels that decide which track an image is in."""


def relabel(
    connection: sa.Connection, gallery: Gallery, image: Image, given: Mapping[str, Any]
) -> None:
    """Set some of an image's labels. A new camera, `track_id` or time may change its track."""
    columns = {name: value for name, value in given.items() if name != "identity"}
    if moves := any(columns[name] != getattr(image, name) for name in _PLACING & columns.keys()):
        columns["track"] = None
    own = images.c.id == image.id
    if columns:
        changes.log(connection, gallery, own)
        connection.execute(images.update().where(own).values(columns))
    if "metadata" in columns:
        tags.replace(connection, image.id, columns["metadata"])
    if moves and image.track:
        if image.captured_at:
            track_placement.split_at_gap(connection, gallery, image.track, image.captured_at)
        stored_tracks.refresh(connection, [image.track])
    if "identity" in given:
        name_image(connection, gallery, image.id, given["identity"])
    if moves:
        query = sa.select(*(images.c[name] for name in Arrival._fields[:-1])).where(own)
        if (arrival := Arrival(*connection.execute(query).one())).track_id is not None:
            unnames = image.identity is not None and arrival.identity_id is None
            track_placement.place(connection, gallery, [arrival], inherit=not unnames)


def name_image(
    connection: sa.Connection,
    gallery: Gallery,
    image_id: int,
    name: str | None,
    alone: bool = False,
) -> list[int]:
    """Name an image and, unless `alone`, its track, and return the ids of the images that changed.

    If others in the track have another name, the image is split off. None unlabels it alone.
    """
    own = images.c.id == image_id
    identity_id = _enrolled(connection, gallery, name)
    track = connection.scalar(sa.select(images.c.track).where(own))
    if track is None or identity_id is None:
        return naming.set_identity(connection, gallery, own, identity_id)
    other_name = (images.c.track == track) & ~own & (images.c.identity_id != identity_id)
    if connection.scalar(sa.select(sa.exists().where(other_name))):
        track = track_placement.split_off(connection, gallery, track, own)
    which = own if alone else images.c.track == track
    changed = naming.set_identity(connection, gallery, which, identity_id)
    if changed == [image_id]:  # So that a track which is renamed image by image ends up whole.
        track_placement.join_namesakes(connection, gallery, track)
    return changed


def name_track(connection: sa.Connection, gallery: Gallery, track: int, name: str | None) -> None:
    """Give all of a track's images a name, or none."""
    identity_id = _enrolled(connection, gallery, name)
    naming.set_identity(connection, gallery, images.c.track == track, identity_id)


def unname_confirmed(
    connection: sa.Connection, gallery: Gallery, done: Confirmation, sparing: int | None
) -> None:
    """Take the name from the images that got it through a confirmation, except for one."""
    named = confirmations.named_through(done) & images.c.id.is_distinct_from(sparing)
    ids = connection.scalars(sa.select(images.c.id).where(named)).all()
    for start in range(0, len(ids), 10_000):
        naming.set_identity(connection, gallery, images.c.id.in_(ids[start : start + 10_000]), None)


def reassign(connection: sa.Connection, gallery: Gallery, source_id: int, target_id: int) -> None:
    """Give all of one person's images and tracks to another."""
    models.merge_people(connection, source_id, target_id)
    changes.log(connection, gallery, images.c.identity_id == source_id)
    for table in (images, tracks):
        moved = table.update().filter_by(identity_id=source_id)
        connection.execute(moved.values(identity_id=target_id))
    confirmations.merge_people(connection, source_id, target_id)
    identities.delete_empty(connection, source_id)


def _enrolled(connection: sa.Connection, gallery: Gallery, name: str | None) -> int | None:
    return None if name is None else identities.enrol(connection, gallery.id, [name])[name]
