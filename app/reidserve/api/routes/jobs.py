"""Background jobs."""

from fastapi import APIRouter

from reidserve.api.guarded_route import GuardedRoute
from reidserve.api.inputs.parameters import Paging
from reidserve.api.permissions import SEARCH, WRITE, Caller
from reidserve.api.problems import documented
from reidserve.api.state import AppContext
from reidserve.records.base import Page
from reidserve.records.jobs import Job, JobKind, JobState
from reidserve.service.jobs import jobs

router = APIRouter(prefix="/jobs", tags=["jobs"], route_class=GuardedRoute)


@router.get("", summary="List jobs", openapi_extra=SEARCH)
def list_jobs(
    context: AppContext,
    caller: Caller,
    paging: Paging,
    state: JobState | None = None,
    kind: JobKind | None = None,
) -> Page[Job]:
    return Page[Job].of(jobs.page(context, paging, state, kind, caller.galleries))


@router.get("/{job_id}", summary="Show a job's progress or outcome", openapi_extra=SEARCH)
def get_job(context: AppContext, job_id: str) -> Job:
    return Job.of(jobs.get(context, job_id))


@router.post(
    "/{job_id}/cancel", summary="Cancel a job", responses=documented(409), openapi_extra=WRITE
)
def cancel_job(context: AppContext, job_id: str) -> Job:
    """A cancelled job has switched no gallery. A model that it had already stored is kept."""
    return Job.of(jobs.cancel(context, job_id))
