"""Letting every server build its index under a new model before a gallery switches to it.

The job marks its switch as described. A server that sees this takes a lease, for which the job
waits, builds its index, and ends the lease. So a server that dies only delays the job. One that
misses the switch still answers correctly, but its first search waits for the index. DBOS's messages
cannot do this, since the job does not know which servers exist.
"""

import time
from datetime import timedelta
from uuid import uuid4

from reidserve.progress import Progress
from reidserve.service.context import Context
from reidserve.service.jobs import jobs
from reidserve.service.models import warm_up
from reidserve.service.runtime.threads import POLL_SECONDS, repeating
from reidserve.service.search import index_refresh
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.models import switches
from reidserve.storage.tables import now

_LEASE_SECONDS = 30
_NOTICE_SECONDS = 10
"""How long a job waits for any server to take notice."""


def await_servers(context: Context, job: Job, progress: Progress) -> None:
    """Wait until the servers can search under the job's model."""
    with context.database.writing() as connection:
        jobs.advance(connection, job)
        switches.mark_described(connection, job.id)
    deadline = time.monotonic() + _NOTICE_SECONDS
    while True:
        progress("indexing the gallery", 0)
        time.sleep(2 * POLL_SECONDS)
        with context.database.reading() as connection:
            held = switches.holds(connection, job.id).values()
        if (max(held) <= now()) if held else (time.monotonic() > deadline):
            return


class IndexPrebuilder:
    """Builds this server's indexes under the models that galleries are about to switch to."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._server = uuid4().hex

    def prepare(self) -> None:
        """Build the indexes for each switch on which this server has not taken a lease yet."""
        with self._context.database.reading() as connection:
            coming = switches.described(connection)
            job_ids = {each.job_id for each in coming}
            new = [job for job in job_ids if self._server not in switches.holds(connection, job)]
        for job_id in new:
            self._prepare(job_id, [each for each in coming if each.job_id == job_id])

    def _prepare(self, job_id: int, coming: list[switches.Switch]) -> None:
        def hold(seconds: float = _LEASE_SECONDS) -> None:
            with self._context.database.writing() as connection:
                switches.hold(connection, job_id, self._server, now() + timedelta(seconds=seconds))

        hold()
        try:
            with repeating(hold, _LEASE_SECONDS / 3, wait=True):
                warm_up.load_model(self._context, coming[0].model_id)
                for switch in coming:
                    index_refresh.maintain(self._context, (switch.gallery_id, switch.model_id))
        finally:
            hold(0)
