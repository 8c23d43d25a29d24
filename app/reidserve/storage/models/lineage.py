"""Which models have learned from a person, whatever has become of their images since.

`model_people` links a model to the identities that it was trained on, but an identity goes with its
last image. So when an image is relabelled or deleted, its models are linked to a digest of the name
that it then has, or had last. An image that loses its name is linked as well, until it gets
another. Callers hold the gallery's lock.
"""

import hashlib
from collections.abc import Collection, Sequence
from itertools import product

import sqlalchemy as sa

from reidserve.datasets.records import tidy
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.jobs.jobs import UNFINISHED
from reidserve.storage.models import models as stored_models
from reidserve.storage.tables import identities, jobs, model_people, models
from reidserve.storage.tables import model_links as links


def note_relabelling(
    connection: sa.Connection,
    gallery_id: int,
    image_ids: Sequence[int],
    old: str | None,
    new: str | None,
) -> None:
    """Link the old name's models to the images' new name. Call this before the images change."""
    if old == new:
        return
    model_ids: set[str] = set()
    for start in range(0, len(image_ids), 10_000):
        own = links.delete().where(links.c.image_id.in_(image_ids[start : start + 10_000]))
        model_ids.update(connection.scalars(own.returning(links.c.model_id)))
    if old is not None:
        model_ids |= _models_of(connection, gallery_id, old)
    if new is not None:
        _link(connection, gallery_id, new, model_ids)
    elif old is not None and model_ids:
        row = {"gallery_id": gallery_id, "name_digest": _digest(gallery_id, old)}
        pairs = product(model_ids, image_ids)
        connection.execute(links.insert(), [row | {"model_id": m, "image_id": i} for m, i in pairs])


def note_deletion(connection: sa.Connection, gallery_id: int, name: str) -> None:
    """Link a person's models to their name. Call this before deleting one of their images."""
    _link(connection, gallery_id, name, _models_of(connection, gallery_id, name))


def note_renaming(connection: sa.Connection, gallery_id: int, old: str, new: str) -> None:
    """Move a name's links to another. Call this before a person is renamed or merged."""
    model_ids = _models_of(connection, gallery_id, old)
    renamed = links.update().where(_named(gallery_id, old))
    connection.execute(renamed.values(name_digest=_digest(gallery_id, new)))
    _link(connection, gallery_id, new, model_ids)


def erase(connection: sa.Connection, gallery_id: int, name: str) -> list[str]:
    """Remove a name's links, before its images go. Return the person's models, oldest first."""
    model_ids = _models_of(connection, gallery_id, name)
    named = _named(gallery_id, name)
    connection.execute(links.delete().where(named, links.c.image_id.is_(None)))
    connection.execute(links.update().where(named).values(name_digest=None))
    return stored_models.existing(connection, model_ids)


def models_of(connection: sa.Connection, gallery_id: int, name: str) -> list[str]:
    """The stored models that have learned from a name, oldest first."""
    return stored_models.existing(connection, _models_of(connection, gallery_id, name))


def is_linked(connection: sa.Connection, gallery_id: int, name: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_named(gallery_id, name)))))


def orphaned_models(connection: sa.Connection) -> list[str]:
    """The linked models that have been deleted, or whose training has ended without one."""
    training = sa.select(jobs.c.id).where(UNFINISHED, jobs.c.kind == "train")
    coming = set(map(stored_models.trained_id, connection.scalars(training)))
    absent = sa.select(links.c.model_id).where(links.c.model_id.not_in(sa.select(models.c.id)))
    return [each for each in connection.scalars(absent.distinct()) if each not in coming]


def forget_models(connection: sa.Connection, model_ids: Collection[str]) -> None:
    connection.execute(links.delete().where(links.c.model_id.in_(model_ids)))


def _models_of(connection: sa.Connection, gallery_id: int, name: str) -> set[str]:
    """The models that have learned from a name, and those that running trainings will make."""
    person = sa.select(identities.c.id).filter_by(gallery_id=gallery_id, name=name)
    trained = sa.select(model_people.c.model_id).where(model_people.c.identity_id.in_(person))
    linked = sa.select(links.c.model_id).where(_named(gallery_id, name))
    running = stored_jobs.trainings_on(connection, gallery_id, "running")
    coming = {stored_models.trained_id(job.id) for job in running if job.model_id is None}
    return coming.union(connection.scalars(trained.union(linked)))


def _link(connection: sa.Connection, gallery_id: int, name: str, model_ids: set[str]) -> None:
    if not model_ids:
        return
    row = {"gallery_id": gallery_id, "name_digest": _digest(gallery_id, name), "image_id": None}
    linked = connection.scalars(sa.select(links.c.model_id).filter_by(**row))
    if new := model_ids.difference(linked):
        connection.execute(links.insert(), [row | {"model_id": each} for each in new])


def _named(gallery_id: int, name: str) -> sa.ColumnElement[bool]:
    return (links.c.gallery_id == gallery_id) & (links.c.name_digest == _digest(gallery_id, name))


def _digest(gallery_id: int, name: str) -> bytes:
    return hashlib.blake2b(f"{gallery_id} {tidy(name)}".encode(), digest_size=16).digest()
