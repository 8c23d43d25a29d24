"""Seeing to it that every job is on its way. Each worker does this, and any one is enough.

A task that has left its queue and shows no beat for a lease is handed out again. The lease is
counted in the dispatcher's own rounds, so clocks need not agree, and time in which the database was
away counts against nobody.
"""

import logging
import math
from collections.abc import Collection, Container

from reidserve.service.context import Context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.queue import workflow_id
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.jobs import tasks
from reidserve.storage.jobs.tasks import Task

logger = logging.getLogger(__name__)

ROUND_SECONDS = 0.5

_GIVEN_UP = (
    "A worker was lost during this job too many times (REID_MAX_JOB_RECOVERIES), perhaps for lack "
    "of memory. See the workers' logs, and start a new job."
)


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._patience = math.ceil(context.settings.lease_seconds / ROUND_SECONDS)
        self._silent_rounds: dict[tuple[Task, int], int] = {}

    def run_round(self, running_here: Container[Task] = (), dead: Collection[str] = ()) -> None:
        """One round. The tasks of workers that are known to be `dead` wait for no lease."""
        context = self._context
        with context.database.reading() as connection:
            due, beats = tasks.due(connection), tasks.beats(connection)
        for task in due:
            with context.database.writing() as connection:
                jobs.hand_out(context, connection, task)
        takers = context.queue.takers([task for task in beats if task not in running_here])
        signs = ((task, beats[task]) for task in takers)
        self._silent_rounds = {sign: self._silent_rounds.get(sign, -1) + 1 for sign in signs}
        for (task, _), rounds in self._silent_rounds.items():
            if rounds >= self._patience or takers[task] in dead:
                self._recover(task)

    def release(self, worker: str) -> None:
        """Hand out the tasks of a worker that is leaving, which counts as no crash."""
        context = self._context
        with context.database.reading() as connection:
            handed_out = tasks.beats(connection)
        for task, taker in context.queue.takers(handed_out).items():
            if taker == worker:
                with context.database.writing() as connection:
                    jobs.hand_out(context, connection, task)

    def _recover(self, task: Task) -> None:
        context = self._context
        with context.database.writing() as connection:
            if (crashes := tasks.hold(connection, task)) is None:
                return
            logger.warning("%s has lost its worker", workflow_id(task))
            if crashes < context.settings.max_job_recoveries:
                jobs.enqueue_next(context, connection, task, crashes + 1)
            else:
                stored_jobs.finish(connection, task.job_id, "failed", _GIVEN_UP)
