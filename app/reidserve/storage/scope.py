"""Which rows lie within the scope of a key that is limited to some galleries.

Each function takes the galleries' names, or None for a key without a limit.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from reidserve.storage.tables import galleries, job_galleries, jobs, models

GalleryScope = Sequence[str] | None


def gallery(names: GalleryScope) -> sa.ColumnElement[bool]:
    """The galleries in scope. A deleted gallery has no name, and is in no scope."""
    return galleries.c.name.is_not(None) if names is None else galleries.c.name.in_(names)


def job(names: GalleryScope) -> sa.ColumnElement[bool]:
    """The jobs all of whose galleries are in scope."""
    if names is None:
        return sa.true()
    own = sa.select(galleries.c.id).where(gallery(names))
    return ~sa.exists().where(
        job_galleries.c.job_id == jobs.c.id, job_galleries.c.gallery_id.not_in(own)
    )


def own_model(names: GalleryScope) -> sa.ColumnElement[bool]:
    """The models that are built in, or were trained by a job in scope."""
    if names is None:
        return sa.true()
    trained = sa.select(jobs.c.model_id).where(jobs.c.kind == "train", job(names))
    return models.c.preset.is_(None) | models.c.id.in_(trained)


def model(names: GalleryScope) -> sa.ColumnElement[bool]:
    """Those of `own_model`, and those that a gallery in scope is on or can roll back to."""
    serves = (galleries.c.model_id == models.c.id) | (galleries.c.previous_model_id == models.c.id)
    return own_model(names) | sa.exists().where(gallery(names), serves)
