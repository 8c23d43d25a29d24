"""Enqueuing the jobs that are due, and the tasks of lost workers. Every worker does this.

A task that has left its queue and has no heartbeat for a lease is enqueued again. The lease is
counted in rounds, so clocks need not agree, and an outage of the database counts against nobody.

DBOS does not notice a dead worker, and `DBOS.recover_workflows` would rerun the same attempt, which
a worker that was only paused could then still commit.
"""

import math
from collections.abc import Container

from reidserve.service.context import Context
from reidserve.service.jobs import jobs
from reidserve.storage.jobs import tasks
from reidserve.storage.jobs.tasks import Task

ROUND_SECONDS = 0.5


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lease_rounds = math.ceil(context.settings.lease_seconds / ROUND_SECONDS)
        # By task and its count of heartbeats, so that each heartbeat starts a new lease.
        self._silent_rounds: dict[tuple[Task, int], int] = {}

    def run_round(
        self, running_here: Container[Task] = (), dead: Container[str | None] = ()
    ) -> None:
        """Enqueue what is due or lost. Tasks of workers known to be `dead` wait for no lease."""
        with self._context.database.reading() as connection:
            due, beats = tasks.due(connection), tasks.heartbeats(connection)
        for task in due:
            self._enqueue(task)
        workers = self._context.queue.workers_of(
            [task for task in beats if task not in running_here]
        )
        leases = ((task, beats[task]) for task in workers)
        self._silent_rounds = {lease: self._silent_rounds.get(lease, -1) + 1 for lease in leases}
        for (task, _), rounds in self._silent_rounds.items():
            if rounds >= self._lease_rounds or workers[task] in dead:
                self._enqueue(task, crashed=True)

    def release(self, leaving: str) -> None:
        """Enqueue again the tasks of a worker that is shutting down, which counts as no crash."""
        with self._context.database.reading() as connection:
            current = tasks.heartbeats(connection)
        for task, worker in self._context.queue.workers_of(current).items():
            if worker == leaving:
                self._enqueue(task)

    def _enqueue(self, task: Task, crashed: bool = False) -> None:
        with self._context.database.writing() as connection:
            jobs.enqueue(self._context, connection, task, crashed)
