"""Finding the task that hangs in a worker.

A heartbeat shows only that the process lives, so a task must also report progress. Time is counted
in rounds that each read the database, so an outage counts against no task. DBOS's own timeouts
cannot do this: they apply only to async steps, and take no account of progress.
"""

import logging
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from reidserve.progress import Progress
from reidserve.service.context import Context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.dispatcher import ROUND_SECONDS
from reidserve.service.jobs.queue import workflow_id
from reidserve.storage.jobs import tasks
from reidserve.storage.jobs.tasks import Task

logger = logging.getLogger(__name__)

CANCEL_SECONDS = 30
"""How long a task may run on without a report once it is cancelled, or otherwise over."""

_STALLED = (
    "The job made no progress for {:g} seconds (REID_JOB_STALL_SECONDS), and was ended as hung. "
    "The worker's log shows where it stood. Start a new job. If the machine is only slow, raise "
    "that setting first."
)


@dataclass
class _Watch:
    thread_id: int
    silent_seconds: float = 0
    """The time since the task started or last reported."""
    obsolete_seconds: float = 0
    """The time since its job ended, or it passed to another worker."""


class Watchdog:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._watches: dict[Task, _Watch] = {}

    @property
    def running(self) -> set[Task]:
        return set(self._watches.copy())

    @contextmanager
    def watching(self, task: Task) -> Iterator[Progress]:
        """Watch a task that this thread runs, and yield the callback for its progress reports."""
        watch = self._watches[task] = _Watch(threading.get_ident())

        def report(stage: str, done: float) -> None:
            watch.silent_seconds = 0

        try:
            yield report
        finally:
            del self._watches[task]

    def find_hung(self) -> Task | None:
        """Count one round, and return the hung task silent longest, for which others may wait."""
        if not (watches := self._watches.copy()):
            return None
        with self._context.database.reading() as connection:
            current = tasks.heartbeats(connection)
        limit = self._context.settings.job_stall_seconds
        hung = []
        for task, watch in watches.items():
            watch.silent_seconds += ROUND_SECONDS
            if task not in current:
                watch.obsolete_seconds += ROUND_SECONDS
            if watch.silent_seconds > limit or watch.obsolete_seconds > CANCEL_SECONDS:
                hung.append(task)
        return max(hung, key=lambda task: watches[task].silent_seconds, default=None)

    def end(self, task: Task) -> None:
        """Log a hung task's stack, and fail its job unless the task is over already."""
        watch = self._watches.get(task)
        frame = watch and sys._current_frames().get(watch.thread_id)
        frames = traceback.extract_stack(frame) if frame else ()
        stack = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
        logger.error("%s hangs", workflow_id(task), extra={"fields": {"stack": stack}})
        jobs.fail(self._context, task, _STALLED.format(self._context.settings.job_stall_seconds))
