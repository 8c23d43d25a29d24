"""Which models have learned from a person, whatever has become of their images since.

`model_people` links a model to the identities that it was trained on, but an identity goes with its
last image. So when an image is relabelled or deleted, its models are linked to a digest of the name
that it then has, or had last. An image that loses its name is linked as well, until it gets
another. Lock the gallery before any of this.
"""

import hashlib
from collections.abc import Collection

import sqlalchemy as sa

from reidserve.datasets.records import tidy
from reidserve.storage.jobs.jobs import UNFINISHED
from reidserve.storage.models import models as stored_models
from reidserve.storage.tables import identities, job_galleries, jobs, model_people, models
from reidserve.storage.tables import model_links as links


def note_relabelling(
    connection: sa.Connection, gallery_id: int, image_id: int, old: str | None, new: str | None
) -> None:
    """Call this before the image changes."""
    if old == new:
        return
    own = links.delete().filter_by(image_id=image_id).returning(links.c.model_id)
    learners = set(connection.scalars(own))
    if old is not None:
        learners |= _learners(connection, gallery_id, old)
    if new is not None:
        _link(connection, gallery_id, new, learners)
    elif old is not None:
        _link(connection, gallery_id, old, learners, image_id)


def note_deletion(connection: sa.Connection, gallery_id: int, name: str) -> None:
    """Call this before an image of this name is deleted, unless its person is being erased."""
    _link(connection, gallery_id, name, _learners(connection, gallery_id, name))


def note_renaming(connection: sa.Connection, gallery_id: int, old: str, new: str) -> None:
    """Call this before a person is renamed, or merged into another."""
    learners = _learners(connection, gallery_id, old)
    renamed = links.update().where(_named(gallery_id, old))
    connection.execute(renamed.values(name_digest=_digest(gallery_id, new)))
    _link(connection, gallery_id, new, learners)


def erase(connection: sa.Connection, gallery_id: int, name: str) -> list[str]:
    """Remove a name's links, before its images go. Return the person's models, oldest first."""
    learners = _learners(connection, gallery_id, name)
    named = _named(gallery_id, name)
    connection.execute(links.delete().where(named, links.c.image_id.is_(None)))
    connection.execute(links.update().where(named).values(name_digest=None))
    return stored_models.existing(connection, learners)


def is_linked(connection: sa.Connection, gallery_id: int, name: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_named(gallery_id, name)))))


def unwanted(connection: sa.Connection) -> list[str]:
    """The linked models that have been deleted, or whose training has ended without one."""
    training = sa.select(jobs.c.id).where(UNFINISHED, jobs.c.kind == "train")
    coming = set(map(stored_models.trained_id, connection.scalars(training)))
    absent = sa.select(links.c.model_id).where(links.c.model_id.not_in(sa.select(models.c.id)))
    return [each for each in connection.scalars(absent.distinct()) if each not in coming]


def forget_models(connection: sa.Connection, model_ids: Collection[str]) -> None:
    connection.execute(links.delete().where(links.c.model_id.in_(model_ids)))


def _learners(connection: sa.Connection, gallery_id: int, name: str) -> set[str]:
    """The models of a name, with those that running trainings are about to make."""
    person = sa.select(identities.c.id).filter_by(gallery_id=gallery_id, name=name)
    trained = sa.select(model_people.c.model_id).where(model_people.c.identity_id.in_(person))
    linked = sa.select(links.c.model_id).where(_named(gallery_id, name))
    about = sa.select(job_galleries.c.job_id).filter_by(gallery_id=gallery_id)
    running = sa.select(jobs.c.id, jobs.c.arguments).filter_by(
        state="running", kind="train", model_id=None
    )
    return set(connection.scalars(trained.union(linked))) | {
        stored_models.trained_id(job.id)
        for job in connection.execute(running.where(jobs.c.id.in_(about)))
        if gallery_id in job.arguments["galleries"]
    }


def _link(
    connection: sa.Connection,
    gallery_id: int,
    name: str,
    model_ids: set[str],
    image_id: int | None = None,
) -> None:
    if not model_ids:
        return
    row = {"gallery_id": gallery_id, "name_digest": _digest(gallery_id, name), "image_id": image_id}
    if new := model_ids.difference(
        connection.scalars(sa.select(links.c.model_id).filter_by(**row))
    ):
        connection.execute(links.insert(), [row | {"model_id": each} for each in new])


def _named(gallery_id: int, name: str) -> sa.ColumnElement[bool]:
    return (links.c.gallery_id == gallery_id) & (links.c.name_digest == _digest(gallery_id, name))


def _digest(gallery_id: int, name: str) -> bytes:
    return hashlib.blake2b(f"{gallery_id} {tidy(name)}".encode(), digest_size=16).digest()
