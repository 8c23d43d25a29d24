"""Background jobs."""

from reidserve.api.inputs.parameters import Paging
from reidserve.api.permissions import SEARCH, WRITE, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppContext
from reidserve.records.base import Page
from reidserve.records.jobs import Job, JobKind, JobState
from reidserve.service.jobs import jobs

router = Router("jobs", "/jobs")


@router.endpoint("GET", "", SEARCH)
def list_jobs(
    context: AppContext,
    caller: Caller,
    paging: Paging,
    state: JobState | None = None,
    kind: JobKind | None = None,
) -> Page[Job]:
    """List jobs."""
    return Page[Job].of(jobs.page(context, paging, caller.galleries, state=state, kind=kind))


@router.endpoint("GET", "/{job_id}", SEARCH)
def get_job(context: AppContext, job_id: str) -> Job:
    """Show a job's progress or outcome."""
    return Job.of(jobs.get(context, job_id))


@router.endpoint("POST", "/{job_id}/cancel", WRITE, errors=[409])
def cancel_job(context: AppContext, job_id: str) -> Job:
    """Cancel a job.

    A cancelled job has switched no gallery. A model that it had already stored is kept.
    """
    return Job.of(jobs.cancel(context, job_id))
