"""Each model's record, the weights of the trained ones, and the people they were trained on."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from reidserve.matching.saving import SavedModel
from reidserve.records import models as records
from reidserve.storage import scope
from reidserve.storage.engine import wipes
from reidserve.storage.jobs.jobs import UNFINISHED
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import (
    galleries,
    identities,
    jobs,
    model_files,
    model_people,
    models,
    reductions,
)

IMPORTED = "imported-"
"""How the id of a model from another server begins."""


class Model(records.Model):
    """A model, with the number that orders the list of models."""

    number: int


_RECORDS = sa.select(models, models.c.preset.is_(None).label("builtin"))


def trained_id(job_id: int) -> str:
    """The id of the model that a training makes. Jobs' ids are never reused, so neither is this."""
    return f"trained-{job_id}"


def add(
    connection: sa.Connection, model_id: str, provenance: dict[str, Any], **columns: Any
) -> None:
    """Record a model. A trained one's `columns` are `preset`, `validation` and `people_count`."""
    connection.execute(models.insert().values(id=model_id, provenance=provenance, **columns))


def by_id(
    connection: sa.Connection, model_id: str, within: scope.GalleryScope = None
) -> Model | None:
    query = _RECORDS.where(models.c.id == model_id, scope.model(within))
    row = connection.execute(query).first()
    return Model.of(row) if row else None


def existing(connection: sa.Connection, model_ids: Collection[str]) -> list[str]:
    """Those of the models that have been stored and not deleted, oldest first."""
    query = sa.select(models.c.id).where(models.c.id.in_(model_ids))
    return list(connection.scalars(query.order_by(models.c.number)))


def unfinished_job(connection: sa.Connection, model_id: str) -> int | None:
    """The id of an unfinished job that has made the model, or is to switch a gallery to it."""
    query = sa.select(sa.func.min(jobs.c.id)).where(UNFINISHED, jobs.c.model_id == model_id)
    return connection.execute(query).scalar()


def delete(connection: sa.Connection, model_id: str) -> None:
    """Delete a model with its weights, and its reduction unless another model shares it."""
    connection.execute(models.delete().filter_by(id=model_id))
    used = sa.select(model_files.c.reduction_id)
    connection.execute(reductions.delete().where(reductions.c.id.not_in(used)))
    wipes.request(connection)


def is_own(connection: sa.Connection, model_id: str, within: scope.GalleryScope) -> bool:
    """Whether a model has learned from no gallery but these."""
    query = sa.select(models.c.id).where(models.c.id == model_id, scope.own_model(within))
    return connection.scalar(query) is not None


def page(
    connection: sa.Connection, request: PageRequest, within: scope.GalleryScope = None
) -> Page[Model]:
    query = _RECORDS.where(scope.model(within))
    return read_page(connection, query, models.c.number, Model, request)


def add_files(
    connection: sa.Connection, model_id: str, reduction_id: str, saved: SavedModel
) -> None:
    if connection.scalar(sa.select(reductions.c.id).filter_by(id=reduction_id)) is None:
        connection.execute(reductions.insert().values(id=reduction_id, weights=saved.reduction))
    connection.execute(
        model_files.insert().values(
            model_id=model_id,
            reduction_id=reduction_id,
            settings=saved.settings,
            ranker=saved.ranker,
        )
    )


def replace_ranker(connection: sa.Connection, model_id: str, ranker: bytes) -> None:
    """Only for completing a model that an earlier release stored. Models never change otherwise."""
    connection.execute(model_files.update().filter_by(model_id=model_id).values(ranker=ranker))


def files(connection: sa.Connection, model_id: str) -> SavedModel | None:
    query = (
        sa.select(model_files.c.settings, reductions.c.weights, model_files.c.ranker)
        .join_from(model_files, reductions)
        .where(model_files.c.model_id == model_id)
    )
    row = connection.execute(query).first()
    return SavedModel(row.settings, row.weights, row.ranker) if row else None


def reduction_id(connection: sa.Connection, model_id: str) -> str | None:
    """The id of a model's reduction, or None if it has no files, as a built-in one has not."""
    query = sa.select(model_files.c.reduction_id).filter_by(model_id=model_id)
    return connection.execute(query).scalar()


def add_people(connection: sa.Connection, model_id: str, identity_ids: Iterable[int]) -> None:
    """Record whom a model was trained on, except anyone erased meanwhile. Lock their galleries."""
    present = sa.select(sa.literal(model_id), identities.c.id).where(
        identities.c.id == sa.bindparam("person")
    )
    connection.execute(
        model_people.insert().from_select(list(model_people.c), present),
        [{"person": identity_id} for identity_id in identity_ids],
    )


def identity_ids(connection: sa.Connection, model_id: str) -> set[int]:
    """The ids of the people whom a model was trained on."""
    query = sa.select(model_people.c.identity_id).filter_by(model_id=model_id)
    return set(connection.scalars(query))


def people(
    connection: sa.Connection, model_id: str, within: scope.GalleryScope = None
) -> list[records.Person]:
    query = (
        sa.select(galleries.c.name, identities.c.name)
        .join_from(model_people, identities)
        .join(galleries, galleries.c.id == identities.c.gallery_id)
        .where(model_people.c.model_id == model_id, scope.gallery(within))
        .order_by(identities.c.id)
    )
    return [records.Person(gallery=row[0], identity=row[1]) for row in connection.execute(query)]


def merge_people(connection: sa.Connection, source_id: int, target_id: int) -> None:
    """When images move to another identity, link the models of the source to the target too."""
    saw_target = sa.select(model_people.c.model_id).filter_by(identity_id=target_id).correlate(None)
    saw_source = sa.select(model_people.c.model_id, sa.literal(target_id)).where(
        model_people.c.identity_id == source_id, model_people.c.model_id.not_in(saw_target)
    )
    connection.execute(model_people.insert().from_select(list(model_people.c), saw_source))
