"""The DBOS queue that carries jobs from the API to a worker."""

import logging

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from reidserve.storage.database import Database

APPLICATION = "reidserve"
QUEUE = "jobs"

WORKFLOW_VERSION = "1"
"""DBOS runs and recovers only workflows of its own version. Raise it only with a migration that
deals with unfinished jobs, and only when a kind of job changes its sequence of steps."""


def workflow_id(job_id: int) -> str:
    return f"job-{job_id}"


def migrate_queue(database_url: str) -> None:
    """Make or update DBOS's own tables, which lie in the service's database."""
    logging.getLogger("dbos").setLevel(logging.WARNING)
    DBOS.migrate(database_url)


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
        )

    def put(self, connection: sa.Connection, kind: str, job_id: int) -> None:
        """Enqueue a job in the transaction that records it, so that no crash can part the two."""
        self._client.enqueue_in_transaction(
            connection,
            {
                "queue_name": QUEUE,
                "workflow_name": kind,
                "workflow_id": workflow_id(job_id),
                "app_version": WORKFLOW_VERSION,
            },
            job_id,
        )
