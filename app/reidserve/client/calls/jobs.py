"""Calls on jobs."""

import time
from collections.abc import Iterator

from reidserve.client import results
from reidserve.client.calls.base import (
    Calls,
)
from reidserve.client.connection import ServiceError, route
from reidserve.progress import Progress, silent

_POLL_SECONDS = 0.2


class JobCalls(Calls):
    def jobs(
        self,
        *,
        state: results.JobState | None = None,
        kind: str | None = None,
        newest_first: bool = False,
    ) -> Iterator[results.Job]:
        return self._list(results.Job, route("jobs"), newest_first, state=state, kind=kind)

    def job(self, job_id: str) -> results.Job:
        return self._call(results.Job, "GET", route("jobs", job_id))

    def cancel(self, job_id: str) -> results.Job:
        return self._call(results.Job, "POST", route("jobs", job_id, "cancel"))

    def wait(
        self, job_id: str, progress: Progress = silent, timeout: float | None = None
    ) -> results.Job:
        """Wait for a job to succeed. Raise if it fails, is cancelled or outlasts `timeout`."""
        start = time.monotonic()
        while (job := self.job(job_id)).state in ("queued", "running"):
            progress(job.stage, job.progress)
            if timeout is not None and time.monotonic() - start >= timeout:
                raise ServiceError(f"Job {job_id} is still {job.state} after {timeout:g} seconds.")
            time.sleep(_POLL_SECONDS)
        if job.state != "succeeded":
            raise ServiceError(job.error or f"Job {job_id} was {job.state}.")
        return job
