"""Galleries, and the models that they are on or about to be on."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import galleries, images, switches


@dataclass(frozen=True)
class Gallery:
    id: int
    name: str
    model_id: str
    revision: int
    image_count: int
    previous_model_id: str | None
    created_at: datetime


@dataclass(frozen=True)
class Census:
    identity_count: int
    labelled_count: int
    cameras: dict[str, int]


def create(connection: sa.Connection, name: str, model_id: str) -> Gallery:
    statement = galleries.insert().values(name=name, model_id=model_id).returning(galleries)
    return Gallery(**connection.execute(statement).mappings().one())


def by_name(connection: sa.Connection, name: str) -> Gallery | None:
    row = connection.execute(galleries.select().where(galleries.c.name == name)).first()
    return Gallery(*row) if row else None


def by_id(connection: sa.Connection, gallery_id: int) -> Gallery | None:
    row = connection.execute(galleries.select().where(galleries.c.id == gallery_id)).first()
    return Gallery(*row) if row else None


def page(connection: sa.Connection, request: PageRequest) -> Page[Gallery]:
    return read_page(connection, galleries.select(), galleries.c.id, Gallery, request)


def every(connection: sa.Connection) -> list[Gallery]:
    return [Gallery(*row) for row in connection.execute(galleries.select())]


def census(connection: sa.Connection, gallery: Gallery) -> Census:
    held, person, camera = images.c.gallery_id == gallery.id, images.c.identity_id, images.c.camera
    counts = sa.select(sa.func.count(person.distinct()), sa.func.count(person)).where(held)
    people, labelled = connection.execute(counts).one()
    seen = sa.select(camera, sa.func.count()).where(held, camera.is_not(None)).group_by(camera)
    return Census(people, labelled, {row[0]: row[1] for row in connection.execute(seen)})


def revise(connection: sa.Connection, gallery_id: int) -> Gallery | None:
    """Open the gallery's next revision. Every change to a gallery or its images starts here.

    The update locks the row until the commit. So a gallery's revisions, and the ids of its images,
    become visible in rising order, which is what lets an index follow them.
    """
    statement = (
        galleries.update()
        .where(galleries.c.id == gallery_id)
        .values(revision=galleries.c.revision + 1)
        .returning(galleries)
    )
    row = connection.execute(statement).mappings().first()
    return Gallery(**row) if row else None


def delete(connection: sa.Connection, gallery: Gallery) -> None:
    connection.execute(images.delete().where(images.c.gallery_id == gallery.id))
    connection.execute(galleries.delete().where(galleries.c.id == gallery.id))


def models_needed(connection: sa.Connection, gallery: Gallery) -> set[str]:
    """The models under which a new image must be described."""
    coming = sa.select(switches.c.model_id).where(switches.c.gallery_id == gallery.id)
    return {gallery.model_id, *connection.scalars(coming)}


def announce_switch(
    connection: sa.Connection, gallery: Gallery, job_id: int, model_id: str
) -> None:
    """Add a model to those that the gallery needs, until the job ends."""
    connection.execute(switches.delete().filter_by(gallery_id=gallery.id, job_id=job_id))
    connection.execute(
        switches.insert().values(gallery_id=gallery.id, job_id=job_id, model_id=model_id)
    )


def set_model(connection: sa.Connection, gallery: Gallery, model_id: str) -> None:
    if model_id != gallery.model_id:
        columns = {"model_id": model_id, "previous_model_id": gallery.model_id}
        connection.execute(galleries.update().filter_by(id=gallery.id).values(columns))
