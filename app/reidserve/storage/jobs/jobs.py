"""Jobs as users see them, and the reports that evaluations leave."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Literal

import sqlalchemy as sa

from reidserve.storage import scope
from reidserve.storage.engine import wipes
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.tables import (
    archive_parts,
    checkpoints,
    chunks,
    galleries,
    job_galleries,
    jobs,
    now,
    reports,
    switch_holds,
    switches,
)

Kind = Literal["train", "switch", "evaluate", "import"]
FinalState = Literal["succeeded", "failed", "cancelled"]
State = Literal["queued", "running", FinalState]

UNFINISHED = jobs.c.state.in_(("queued", "running"))
_IMPORT_INCOMPLETE = (
    "This job did not run, because the import that it was queued behind did not finish, and the "
    "gallery may lack images. Complete that import, then start this job again. Import job {} {}"
)
_GALLERY_NAMES = (
    sa.select(galleries.c.name)
    .join(job_galleries, job_galleries.c.gallery_id == galleries.c.id)
    .where(job_galleries.c.job_id == sa.bindparam("job"), galleries.c.name.is_not(None))
    .order_by(galleries.c.id)
)


@dataclass(frozen=True)
class Job:
    id: int
    kind: Kind
    arguments: dict[str, Any]
    state: State
    stage: str
    progress: float
    model_id: str | None
    activations: list[dict[str, Any]]
    error: str | None
    finished_at: datetime | None
    resume_at: int
    """How many of its archive's records an import has dealt with."""
    attempt: int
    beats: int
    crashes: int
    created_at: datetime
    galleries: list[str]
    """The names of those that it reads or changes, and that still exist."""


@dataclass(frozen=True)
class StoredReport:
    figures: dict[str, Any]
    html: str


def add(
    connection: sa.Connection,
    kind: Kind,
    arguments: dict[str, Any],
    model_id: str | None,
    gallery_ids: Iterable[int],
) -> Job:
    statement = jobs.insert().values(
        kind=kind,
        arguments=arguments,
        model_id=model_id,
        state="queued",
        stage="queued",
        progress=0,
        activations=[],
    )
    row = connection.execute(statement.returning(jobs)).mappings().one()
    about = [{"job_id": row["id"], "gallery_id": each} for each in set(gallery_ids)]
    connection.execute(job_galleries.insert(), about)
    return _job(connection, **row)


def by_id(connection: sa.Connection, job_id: int, within: scope.GalleryScope = None) -> Job | None:
    query = jobs.select().where(jobs.c.id == job_id, scope.job(within))
    row = connection.execute(query).mappings().first()
    return _job(connection, **row) if row else None


def page(
    connection: sa.Connection,
    request: PageRequest,
    within: scope.GalleryScope = None,
    **equal_to: str | None,
) -> Page[Job]:
    """A page of the jobs whose columns have those of the values that are not None."""
    query = jobs.select().filter_by(**{name: value for name, value in equal_to.items() if value})
    query = query.where(scope.job(within))
    return read_page(connection, query, jobs.c.id, partial(_job, connection), request)


def unfinished(connection: sa.Connection) -> list[int]:
    return list(connection.scalars(sa.select(jobs.c.id).where(UNFINISHED)))


def about(connection: sa.Connection, gallery_id: int, kind: Kind, *states: State) -> list[Job]:
    """The gallery's jobs of one kind, in some states or else in any. The oldest comes first."""
    own = sa.select(job_galleries.c.job_id).filter_by(gallery_id=gallery_id)
    query = jobs.select().where(jobs.c.id.in_(own), jobs.c.kind == kind).order_by(jobs.c.id)
    if states:
        query = query.where(jobs.c.state.in_(states))
    return [_job(connection, **row) for row in connection.execute(query).mappings().all()]


def advance(connection: sa.Connection, job_id: int, **columns: Any) -> bool:
    """Mark a job as running, and set the given columns. False if it has ended."""
    return _update_unfinished(connection, job_id, {"state": "running", **columns})


def finish(
    connection: sa.Connection, job_id: int, outcome: FinalState, error: str | None = None
) -> bool:
    """End a job. False if it has ended already: the first outcome stands.

    An import that does not succeed takes with it the jobs that are queued behind it.
    """
    if not _end(connection, job_id, outcome, error):
        return False
    if outcome != "succeeded":
        for waiting in _behind_import(connection, job_id):
            ending = f"failed: {error}" if outcome == "failed" else "was cancelled."
            _end(connection, waiting, "failed", _IMPORT_INCOMPLETE.format(job_id, ending))
    return True


def lock_imports(connection: sa.Connection, gallery_ids: Iterable[int]) -> None:
    """Keep the galleries' imports from ending until the commit, so that they see a new job."""
    own = sa.select(job_galleries.c.job_id).where(job_galleries.c.gallery_id.in_(gallery_ids))
    query = sa.select(jobs.c.id).where(jobs.c.id.in_(own), jobs.c.kind == "import", UNFINISHED)
    connection.execute(query.order_by(jobs.c.id).with_for_update(read=True))


def add_report(connection: sa.Connection, job_id: int, report: StoredReport) -> None:
    connection.execute(reports.insert().values(job_id=job_id, **vars(report)))


def report(connection: sa.Connection, job_id: int) -> StoredReport | None:
    row = connection.execute(reports.select().filter_by(job_id=job_id)).first()
    return StoredReport(row.figures, row.html) if row else None


def _behind_import(connection: sa.Connection, job_id: int) -> list[int]:
    """The later, unfinished jobs about an import's gallery. None for a job of another kind."""
    kind = connection.scalar(sa.select(jobs.c.kind).filter_by(id=job_id))
    if kind != "import":
        return []
    gallery = sa.select(job_galleries.c.gallery_id).filter_by(job_id=job_id).correlate(None)
    sharing = sa.select(job_galleries.c.job_id).where(job_galleries.c.gallery_id.in_(gallery))
    query = sa.select(jobs.c.id).where(jobs.c.id.in_(sharing), jobs.c.id > job_id, UNFINISHED)
    return list(connection.scalars(query.order_by(jobs.c.id)))


def _end(connection: sa.Connection, job_id: int, outcome: FinalState, error: str | None) -> bool:
    columns: dict[str, Any] = {"state": outcome, "error": error, "finished_at": now()}
    if outcome == "succeeded":
        columns |= {"stage": "done", "progress": 1}
    if not _update_unfinished(connection, job_id, columns):
        return False
    for table in (switches, switch_holds):
        connection.execute(table.delete().filter_by(job_id=job_id))
    for table in (archive_parts, checkpoints, chunks):
        if connection.execute(table.delete().filter_by(job_id=job_id)).rowcount:
            wipes.request(connection)
    return True


def _job(connection: sa.Connection, **row: Any) -> Job:
    return Job(**row, galleries=list(connection.scalars(_GALLERY_NAMES, {"job": row["id"]})))


def _update_unfinished(connection: sa.Connection, job_id: int, columns: dict[str, Any]) -> bool:
    statement = jobs.update().where(jobs.c.id == job_id, UNFINISHED).values(columns)
    return connection.execute(statement).rowcount == 1
