"""Galleries, and the models that they are on."""

from collections.abc import Iterable
from typing import Literal

import sqlalchemy as sa

from reidserve.records import galleries as records
from reidserve.storage import scope
from reidserve.storage.engine import wipes
from reidserve.storage.galleries import descriptor_cleanups, name_copies
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import galleries, images

LockMode = Literal["deletion", "changes", "everything"]
"""What a gallery's lock prevents: SQL's FOR KEY SHARE, FOR NO KEY UPDATE and FOR UPDATE."""


class Gallery(records.Gallery):
    """A gallery, with the columns that users do not see."""

    id: int
    revision: int


_LIVE = galleries.c.name.is_not(None)

# Statements that every search or upload runs are built once, which costs more than running them.
_BY_NAME = galleries.select().where(galleries.c.name == sa.bindparam("name"))
_BY_ID = galleries.select().where(galleries.c.id == sa.bindparam("id"), _LIVE)
_REVISION = sa.select(galleries.c.revision).where(
    galleries.c.id == sa.bindparam("id"), galleries.c.model_id == sa.bindparam("model"), _LIVE
)
_REVISE = (
    galleries.update()
    .where(galleries.c.id == sa.bindparam("gallery"), _LIVE)
    .values(revision=galleries.c.revision + 1)
    .returning(galleries)
)


def create(connection: sa.Connection, name: str, model_id: str) -> Gallery:
    statement = galleries.insert().values(name=name, model_id=model_id).returning(galleries)
    return Gallery.of(connection.execute(statement).one())


def by_name(connection: sa.Connection, name: str) -> Gallery | None:
    row = connection.execute(_BY_NAME, {"name": name}).first()
    return Gallery.of(row) if row else None


def by_id(connection: sa.Connection, gallery_id: int) -> Gallery | None:
    row = connection.execute(_BY_ID, {"id": gallery_id}).first()
    return Gallery.of(row) if row else None


def revision_on(connection: sa.Connection, gallery_id: int, model_id: str) -> int | None:
    """The gallery's revision, unless it is deleted or on another model."""
    revision: int | None = connection.scalar(_REVISION, {"id": gallery_id, "model": model_id})
    return revision


def page(
    connection: sa.Connection, request: PageRequest, within: scope.GalleryScope = None
) -> Page[Gallery]:
    query = galleries.select().where(scope.gallery(within))
    return read_page(connection, query, galleries.c.id, Gallery, request)


def every(connection: sa.Connection) -> list[Gallery]:
    return [Gallery.of(row) for row in connection.execute(galleries.select().where(_LIVE))]


def census(connection: sa.Connection, gallery: Gallery) -> records.Census:
    held, person, camera = images.c.gallery_id == gallery.id, images.c.identity_id, images.c.camera
    counts = sa.select(sa.func.count(person.distinct()), sa.func.count(person)).where(held)
    people, labelled = connection.execute(counts).one()
    seen = sa.select(camera, sa.func.count()).where(held, camera.is_not(None)).group_by(camera)
    cameras = {row[0]: row[1] for row in connection.execute(seen)}
    return records.Census(identity_count=people, labelled_count=labelled, cameras=cameras)


def revise(connection: sa.Connection, gallery_id: int) -> Gallery | None:
    """Open the gallery's next revision. Every change to a gallery or its images starts here.

    The update locks the row until the commit. So a gallery's revisions, and the ids of its images,
    become visible in rising order, which is what lets an index follow them.
    """
    row = connection.execute(_REVISE, {"gallery": gallery_id}).first()
    return Gallery.of(row) if row else None


def lock(
    connection: sa.Connection, gallery_ids: Iterable[int], against: LockMode = "changes"
) -> list[Gallery]:
    """Lock those of the galleries that still exist until the commit, and open no revision."""
    query = galleries.select().where(galleries.c.id.in_(gallery_ids)).order_by(galleries.c.id)
    locking = query.with_for_update(read=against == "deletion", key_share=against != "everything")
    return [Gallery.of(row) for row in connection.execute(locking) if row.name is not None]


def delete(connection: sa.Connection, gallery: Gallery) -> None:
    """Take a gallery out of every answer, and free its name. `purging` then removes its rows."""
    name_copies.forget_gallery(connection, gallery.id)
    cleared = dict.fromkeys(["name", "model_id", "previous_model_id"])
    connection.execute(galleries.update().filter_by(id=gallery.id).values(cleared))
    wipes.request(connection)


def set_model(connection: sa.Connection, gallery: Gallery, model_id: str) -> None:
    if model_id != gallery.model_id:
        columns = {"model_id": model_id, "previous_model_id": gallery.model_id}
        connection.execute(galleries.update().filter_by(id=gallery.id).values(columns))
        descriptor_cleanups.request(connection, [gallery.id])


def with_model(connection: sa.Connection, model_id: str) -> list[Gallery]:
    """The galleries that are on a model, or can roll back to it."""
    either = (galleries.c.model_id == model_id) | (galleries.c.previous_model_id == model_id)
    return [Gallery.of(row) for row in connection.execute(galleries.select().where(either))]


def forget_previous_model(connection: sa.Connection, gallery: Gallery) -> None:
    """Remove the gallery's rollback, and have the descriptors that it needed deleted."""
    connection.execute(galleries.update().filter_by(id=gallery.id).values(previous_model_id=None))
    descriptor_cleanups.request(connection, [gallery.id])


def set_retention(connection: sa.Connection, gallery: Gallery, days: int | None) -> None:
    connection.execute(galleries.update().filter_by(id=gallery.id).values(retention_days=days))
