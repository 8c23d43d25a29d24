"""Jobs as users see them, and the reports that evaluations leave."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, Literal

import sqlalchemy as sa
from typing_extensions import TypeVar

from reidserve.records.jobs import JobKind, JobState
from reidserve.storage import scope
from reidserve.storage.engine import wipes
from reidserve.storage.jobs.arguments import (
    JOB_RECORDS,
    ImportArguments,
    JobArguments,
    TrainArguments,
    VideoArguments,
)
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

Arguments = TypeVar("Arguments", bound=JobArguments, default=JobArguments, covariant=True)
FinalState = Literal["succeeded", "failed", "cancelled"]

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
class Job(Generic[Arguments]):
    """A row of the jobs table. `tasks` explains `attempt`, `beats` and `crashes`."""

    id: int
    kind: JobKind
    arguments: Arguments
    state: JobState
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
    """The names of the galleries that it reads or changes, without deleted ones."""


@dataclass(frozen=True)
class StoredReport:
    figures: dict[str, Any]
    html: str


def add(
    connection: sa.Connection,
    arguments: JobArguments,
    model_id: str | None,
    gallery_ids: Iterable[int],
) -> int:
    """Record a queued job, and return its id."""
    statement = jobs.insert().values(
        kind=arguments.kind, arguments=arguments.model_dump(mode="json"), model_id=model_id
    )
    job_id: int = connection.execute(statement.returning(jobs.c.id)).scalar_one()
    links = [{"job_id": job_id, "gallery_id": each} for each in set(gallery_ids)]
    connection.execute(job_galleries.insert(), links)
    return job_id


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
    """A page of jobs, filtered by the columns in `equal_to`. A value of None is no filter."""
    query = jobs.select().filter_by(**{name: value for name, value in equal_to.items() if value})
    query = query.where(scope.job(within))
    return read_page(connection, query, jobs.c.id, partial(_job, connection), request)


def unfinished(connection: sa.Connection) -> list[int]:
    return list(connection.scalars(sa.select(jobs.c.id).where(UNFINISHED)))


def about(
    connection: sa.Connection, gallery_id: int, record: type[Arguments], *states: JobState
) -> list[Job[Arguments]]:
    """A gallery's jobs of one kind, oldest first. If `states` are given, only jobs in them."""
    query = jobs.select().where(_involves([gallery_id]), jobs.c.kind == record.kind)
    if states:
        query = query.where(jobs.c.state.in_(states))
    rows = connection.execute(query.order_by(jobs.c.id)).mappings().all()
    return [_job(connection, **row) for row in rows]


def trainings_on(
    connection: sa.Connection, gallery_id: int, *states: JobState
) -> list[Job[TrainArguments]]:
    """The trainings that learn from a gallery, and do not only switch it."""
    trainings = about(connection, gallery_id, TrainArguments, *states)
    return [job for job in trainings if gallery_id in job.arguments.galleries]


def update(connection: sa.Connection, job_id: int, **columns: Any) -> bool:
    """Set columns of an unfinished job. False if it has ended."""
    statement = jobs.update().where(jobs.c.id == job_id, UNFINISHED).values(columns)
    return connection.execute(statement).rowcount == 1


def finish(
    connection: sa.Connection, job_id: int, outcome: FinalState, error: str | None = None
) -> None:
    """End a job, unless it has ended already: the first outcome stands.

    If an import does not succeed, the jobs that are queued behind it fail.
    """
    if not _end(connection, job_id, outcome, error) or outcome == "succeeded":
        return
    job = by_id(connection, job_id)
    if job and isinstance(job.arguments, ImportArguments):
        ending = f"failed: {error}" if outcome == "failed" else "was cancelled."
        behind = _unfinished_about([job.arguments.gallery]).where(
            jobs.c.id > job_id, jobs.c.kind != VideoArguments.kind
        )
        for waiting in connection.scalars(behind).all():
            _end(connection, waiting, "failed", _IMPORT_INCOMPLETE.format(job_id, ending))


def lock_imports(connection: sa.Connection, gallery_ids: Iterable[int]) -> None:
    """Keep the galleries' imports from ending until the commit, so that they see a new job."""
    query = _unfinished_about(gallery_ids).filter_by(kind=ImportArguments.kind)
    connection.execute(query.with_for_update(read=True))


def add_report(connection: sa.Connection, job_id: int, report: StoredReport) -> None:
    connection.execute(reports.insert().values(job_id=job_id, **vars(report)))


def report(connection: sa.Connection, job_id: int) -> StoredReport | None:
    row = connection.execute(reports.select().filter_by(job_id=job_id)).first()
    return StoredReport(row.figures, row.html) if row else None


def _involves(gallery_ids: Iterable[int]) -> sa.ColumnElement[bool]:
    """The condition that a job reads or changes any of these galleries."""
    links = sa.select(job_galleries.c.job_id).where(job_galleries.c.gallery_id.in_(gallery_ids))
    return jobs.c.id.in_(links)


def _unfinished_about(gallery_ids: Iterable[int]) -> sa.Select[int]:
    """The query for the ids of the galleries' unfinished jobs, oldest first."""
    return sa.select(jobs.c.id).where(_involves(gallery_ids), UNFINISHED).order_by(jobs.c.id)


def _end(connection: sa.Connection, job_id: int, outcome: FinalState, error: str | None) -> bool:
    columns: dict[str, Any] = {"state": outcome, "error": error, "finished_at": now()}
    if outcome == "succeeded":
        columns |= {"stage": "done", "progress": 1}
    if not update(connection, job_id, **columns):
        return False
    for table in (switches, switch_holds):
        connection.execute(table.delete().filter_by(job_id=job_id))
    for table in (archive_parts, checkpoints, chunks):
        if connection.execute(table.delete().filter_by(job_id=job_id)).rowcount:
            wipes.request(connection)
    return True


def _job(connection: sa.Connection, **row: Any) -> Job[Any]:
    row["arguments"] = JOB_RECORDS[row["kind"]].model_validate(row["arguments"])
    return Job(**row, galleries=list(connection.scalars(_GALLERY_NAMES, {"job": row["id"]})))
