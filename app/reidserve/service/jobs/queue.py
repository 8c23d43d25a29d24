"""The DBOS queues that carry jobs and their chunks to whichever worker is free.

Each attempt at a task is a workflow of its own, so one that is given up can never run again.
"""

import logging
import time
from collections.abc import Collection

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from reidserve.storage.engine.database import Database
from reidserve.storage.jobs.tasks import Task

APPLICATION = "reidserve"
WORKFLOW = "task"

SHORT, BULK, JOBS, TUNING, CHUNKS = "short", "bulk", "jobs", "tuning", "chunks"
CLIPS, VIDEOS = "clips", "videos"

CONCURRENCY = {SHORT: 4, BULK: 4, JOBS: 1, TUNING: 1, CHUNKS: 1, CLIPS: 1, VIDEOS: 1}
"""How many tasks a worker takes from each queue at a time. Imports and switches mostly wait for
their chunks, so several fit. Queued work names its queue, so never rename one."""

WORKFLOW_VERSION = "1"
"""DBOS runs only workflows of its own version. Raise it only with a migration that deals with
unfinished jobs."""

_PAUSE_SECONDS = 0.1
_PRIORITIES = 2**31 - 1
"""The number of DBOS's priorities. Job ids can exceed it after a restore, so they wrap around."""


def workflow_id(task: Task) -> str:
    what = f"job-{task.job_id}" if task.chunk_id is None else f"chunk-{task.chunk_id}"
    return f"{what}-{task.attempt}"


def dbos_url(database: Database) -> str:
    return database.url.render_as_string(hide_password=False)


def migrate_queue(database: Database) -> None:
    """Make or update DBOS's own tables, which lie in the service's database. It takes a lock."""
    logging.getLogger("dbos").setLevel(logging.WARNING)
    DBOS.migrate(dbos_url(database))


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
        )

    def put(self, connection: sa.Connection, task: Task, queue: str, rank: int) -> None:
        """Enqueue a task in the transaction that records it, so that a crash keeps both or neither.

        The lowest `rank` in a queue is taken first.
        """
        self._client.enqueue_in_transaction(
            connection,
            {
                "queue_name": queue,
                "workflow_name": WORKFLOW,
                "workflow_id": workflow_id(task),
                "app_version": WORKFLOW_VERSION,
                "priority": 1 + rank % _PRIORITIES,
            },
            task.job_id,
            task.chunk_id,
            task.attempt,
        )

    def workers_of(self, tasks: Collection[Task]) -> dict[Task, str | None]:
        """The worker that took each task which has left its queue. None if DBOS knows of none."""
        ids = {workflow_id(task): task for task in tasks}
        taken: dict[Task, str | None] = dict.fromkeys(tasks)
        if ids:
            for each in self._client.list_workflows(
                workflow_ids=list(ids), load_input=False, load_output=False
            ):
                if each.status == "ENQUEUED":
                    del taken[ids[each.workflow_id]]
                else:
                    taken[ids[each.workflow_id]] = each.executor_id
        return taken

    def pause(self) -> None:
        """Sleep between two polls for a result. Tests run a chunk here instead."""
        time.sleep(_PAUSE_SECONDS)
