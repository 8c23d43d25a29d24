"""The DBOS queues that carry jobs and their chunks to whichever worker is free.

Each attempt at a task is a workflow of its own, so one that is given up can never run again.
"""

import logging
import time
from collections.abc import Collection

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from reidserve.storage.database import Database
from reidserve.storage.tasks import Task

APPLICATION = "reidserve"
WORKFLOW = "task"

JOBS, CHUNKS = QUEUES = ("jobs", "chunks")
"""A worker takes one from each at a time, so a job that awaits its chunks does not block them."""

WORKFLOW_VERSION = "1"
"""DBOS runs only workflows of its own version. Raise it only with a migration that deals with
unfinished jobs."""

_PAUSE_SECONDS = 0.1
_PRIORITIES = 2**31 - 1
"""DBOS has no more, and a restore can take jobs' ids past that."""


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

    def put(self, connection: sa.Connection, task: Task) -> None:
        """Enqueue a task in the transaction that records it, so that no crash can part the two."""
        # The oldest job goes first, and so does a chunk that its job has waited for.
        rank = task.job_id % _PRIORITIES if task.chunk_id is None else task.attempt == 1
        self._client.enqueue_in_transaction(
            connection,
            {
                "queue_name": JOBS if task.chunk_id is None else CHUNKS,
                "workflow_name": WORKFLOW,
                "workflow_id": workflow_id(task),
                "app_version": WORKFLOW_VERSION,
                "priority": 1 + rank,
            },
            task.job_id,
            task.chunk_id,
            task.attempt,
        )

    def takers(self, tasks: Collection[Task]) -> dict[Task, str | None]:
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
        """Let the workers get on with what has been enqueued."""
        time.sleep(_PAUSE_SECONDS)
