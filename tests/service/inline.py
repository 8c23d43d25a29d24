"""Standing in for the workers, so that a test decides what runs when."""

from collections import defaultdict
from dataclasses import replace
from threading import get_ident

from reidserve.service.jobs.queue import JobQueue
from reidserve.service.jobs.steps import run_task
from reidserve.storage.jobs import tasks


class InlineQueue(JobQueue):
    """A job that waits for its chunks runs one itself. The newest is first, to upset the order.

    Each thread runs only its own, since another's may not be committed yet.
    """

    def __init__(self, context):
        super().__init__(context.database)
        self.context = replace(context, queue=self)
        self._newest = defaultdict(list)

    def put(self, connection, task, queue, rank):
        super().put(connection, task, queue, rank)
        if task.chunk_id:
            self._newest[get_ident()].append(task)

    def pause(self):
        if own := self._newest[get_ident()]:
            run_task(self.context, own.pop())


def handed_out(context, job):
    """The job's tasks that are not done."""
    with context.database.reading() as connection:
        return [task for task in tasks.heartbeats(connection) if task.job_id == job.id]
