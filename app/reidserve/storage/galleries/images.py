"""Images: storing, reading and deleting them. `labels` changes their labels.

A function that writes takes the gallery as `galleries.revise` returned it in the same transaction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from reidserve.datasets.records import CutFrom, ImageLabels
from reidserve.storage.engine import wipes
from reidserve.storage.galleries import changes as image_changes
from reidserve.storage.galleries import identities, name_copies, tags, track_placement
from reidserve.storage.galleries import tracks as stored_tracks
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.galleries.track_placement import Arrival
from reidserve.storage.galleries.tracks import Track
from reidserve.storage.id_lists import ByIds
from reidserve.storage.models import lineage
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import galleries, image_files, images, tracks
from reidserve.storage.tables import identities as people


@dataclass(frozen=True, kw_only=True)
class Image(ImageLabels):
    id: int
    gallery_id: int
    identity_id: int | None
    filename: str
    media_type: str
    created_at: datetime
    track: int | None
    box: tuple[int, int, int, int] | None
    frame: int | None


@dataclass(frozen=True)
class NewImage:
    filename: str
    media_type: str
    content: bytes
    labels: ImageLabels


_RECORDS = sa.select(images, people.c.name.label("identity")).outerjoin_from(images, people)
_BY_IDS = _RECORDS.where(images.c.id.in_(sa.bindparam("ids", expanding=True)))
_RESULT_FIELDS = ("identity", "camera", "track_id", "captured_at", "external_id", "track")
_RESULT_LABELS = ByIds(
    _RECORDS.with_only_columns(
        images.c.id, *(_RECORDS.selected_columns[name] for name in _RESULT_FIELDS)
    ),
    images.c.id,
)
_TRACK_FIELDS = ("first_seen", "last_seen", "identity")
_TRACK_LABELS = ByIds(
    sa.select(images.c.id, tracks.c.first_seen, tracks.c.last_seen, people.c.name)
    .join_from(images, tracks)
    .outerjoin(people, people.c.id == tracks.c.identity_id),
    images.c.id,
)
_BY_KEYS = sa.select(images.c.upload_key, images.c.id).where(
    images.c.gallery_id == sa.bindparam("gallery"),
    images.c.upload_key.in_(sa.bindparam("keys", expanding=True)),
)
_ADD = images.insert().returning(images.c.upload_key, images.c.id)
_ADD_FILE = image_files.insert()
_COUNT = (
    galleries.update()
    .where(galleries.c.id == sa.bindparam("gallery"))
    .values(image_count=galleries.c.image_count + sa.bindparam("added"))
)


def add(connection: sa.Connection, gallery: Gallery, new: Sequence[NewImage]) -> list[int]:
    """Store at least one image, and return the ids in order."""
    names = (image.labels.identity for image in new if image.labels.identity is not None)
    enrolled = identities.enrol(connection, gallery.id, names)
    rows: list[dict[str, Any]] = [
        _columns(image.labels, enrolled)
        | {"gallery_id": gallery.id, "filename": image.filename, "media_type": image.media_type}
        | {"upload_key": image.labels.upload_key or str(uuid4())}
        for image in new
    ]
    # Rows may come back in any order. Asking for theirs would cost SQLite a statement each.
    by_key = {row.upload_key: row.id for row in connection.execute(_ADD, rows)}
    ids = [by_key[row["upload_key"]] for row in rows]
    files = [
        {"image_id": image_id, "content": image.content}
        for image_id, image in zip(ids, new, strict=True)
    ]
    connection.execute(_ADD_FILE, files)
    tags.add(connection, zip(ids, (image.labels.metadata for image in new), strict=True))
    _add_to_count(connection, gallery, len(ids))
    arrivals = [
        Arrival(
            image_id,
            row["camera"],
            row["track_id"],
            row["captured_at"],
            row["identity_id"],
            (image.labels.cut_from or CutFrom()).track_key,
        )
        for image_id, row, image in zip(ids, rows, new, strict=True)
        if row["track_id"] is not None
    ]
    track_placement.place(connection, gallery, arrivals)
    return ids


def by_ids(connection: sa.Connection, ids: Sequence[int]) -> dict[int, Image]:
    result = connection.execute(_BY_IDS, {"ids": ids})
    names = list(result.keys())
    return {row[0]: Image(**dict(zip(names, row, strict=True))) for row in result.all()}


def result_labels(connection: sa.Connection, ids: Sequence[int]) -> dict[int, dict[str, Any]]:
    """The labels that a search's results show, by image id. An image takes its track's name."""
    rows = _RESULT_LABELS.rows(connection, ids)
    labels = {row[0]: dict(zip(_RESULT_FIELDS, row[1:], strict=True)) for row in rows}
    if tracked := [row[0] for row in rows if row[-1]]:
        for image_id, *more in _TRACK_LABELS.rows(connection, tracked):
            labels[image_id].update(zip(_TRACK_FIELDS, more, strict=True))
    return labels


def by_keys(connection: sa.Connection, gallery_id: int, keys: Sequence[str]) -> dict[str, int]:
    """The ids of the images that were stored under these upload keys."""
    rows = connection.execute(_BY_KEYS, {"gallery": gallery_id, "keys": keys})
    return {row.upload_key: row.id for row in rows}


def page(
    connection: sa.Connection, gallery_id: int, request: PageRequest, **equal_to: int | str | None
) -> Page[Image]:
    """A page of the gallery's images whose columns have the given values."""
    matching = (images.c[column] == value for column, value in equal_to.items())
    query = _RECORDS.where(images.c.gallery_id == gallery_id, *matching)
    return read_page(connection, query, images.c.id, Image, request)


def page_of_track(connection: sa.Connection, track: int, request: PageRequest) -> Page[Image]:
    return read_page(
        connection, _RECORDS.where(images.c.track == track), images.c.id, Image, request
    )


def labelled(connection: sa.Connection, gallery_ids: Sequence[int]) -> list[Image]:
    """The galleries' images that have an identity, oldest first."""
    query = _RECORDS.where(images.c.gallery_id.in_(gallery_ids), images.c.identity_id.is_not(None))
    return [Image(**row) for row in connection.execute(query.order_by(images.c.id)).mappings()]


def existing(connection: sa.Connection, ids: Sequence[int]) -> list[int]:
    """The ids, of any number given, whose images have not been deleted."""
    query = sa.select(images.c.id).where(images.c.id.in_(sa.bindparam("ids", expanding=True)))
    parts = (ids[at : at + 10_000] for at in range(0, len(ids), 10_000))
    return [found for part in parts for found in connection.scalars(query, {"ids": part})]


def stored_before(
    connection: sa.Connection, gallery_id: int, moment: datetime, most: int
) -> list[Image]:
    """Up to `most` of the images that were stored before a moment, oldest first."""
    query = _RECORDS.where(images.c.gallery_id == gallery_id, images.c.created_at < moment)
    oldest = query.order_by(images.c.created_at).limit(most)
    return [Image(**row) for row in connection.execute(oldest).mappings()]


def content(connection: sa.Connection, image_id: int) -> bytes:
    return contents(connection, [image_id])[image_id]


def contents(connection: sa.Connection, ids: Sequence[int]) -> dict[int, bytes]:
    """The files of those of the images that still exist."""
    query = image_files.select().where(image_files.c.image_id.in_(ids))
    return {row.image_id: row.content for row in connection.execute(query)}


def delete(connection: sa.Connection, gallery: Gallery, *some: Image) -> None:
    for name in {image.identity for image in some if image.identity is not None}:
        lineage.note_deletion(connection, gallery.id, name)
    _delete(connection, gallery, images.c.id.in_([image.id for image in some]))
    identities.delete_empty(connection, *{image.identity_id for image in some})


def delete_person(connection: sa.Connection, gallery: Gallery, identity_id: int) -> list[int]:
    """Delete a person with their images and whole tracks, and return the images' ids."""
    own_tracks = sa.select(tracks.c.id).filter_by(identity_id=identity_id)
    ids = _delete(connection, gallery, images.c.track.in_(own_tracks))
    ids += _delete(connection, gallery, images.c.identity_id == identity_id)
    identities.delete_empty(connection, identity_id)
    return ids


def delete_track(connection: sa.Connection, gallery: Gallery, track: Track) -> list[int]:
    """Delete a track with its images, and return the images' ids."""
    if track.identity is not None:
        lineage.note_deletion(connection, gallery.id, track.identity)
    ids = _delete(connection, gallery, images.c.track == int(track.id))
    identities.delete_empty(connection, track.identity_id)
    return ids


def _columns(labels: ImageLabels, enrolled: Mapping[str, int]) -> dict[str, Any]:
    """Labels as they are stored, with the person's id for their name."""
    columns = dict(vars(labels))
    name, cut_from = columns.pop("identity"), columns.pop("cut_from") or CutFrom()
    return columns | {
        "identity_id": enrolled.get(name),
        "box": cut_from.box,
        "frame": cut_from.frame,
    }


def _delete(
    connection: sa.Connection, gallery: Gallery, which: sa.ColumnElement[bool]
) -> list[int]:
    image_changes.log(connection, gallery, which)
    rows = connection.execute(
        images.delete().where(which).returning(images.c.id, images.c.track)
    ).all()
    ids = [row.id for row in rows]
    stored_tracks.refresh(connection, (row.track for row in rows))
    _add_to_count(connection, gallery, -len(ids))
    name_copies.forget_skipped_files(connection, gallery.id)
    wipes.request(connection)
    return ids


def _add_to_count(connection: sa.Connection, gallery: Gallery, added: int) -> None:
    connection.execute(_COUNT, {"gallery": gallery.id, "added": added})
