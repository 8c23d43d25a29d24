"""The process that runs jobs, one at a time. `supervisor` starts it.

Its settings arrive as one line on standard input, and it lives until that input closes. So it ends
with the server, however the server ends.
"""

import fcntl
import os
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer

from reidserve.service import jobs
from reidserve.service.context import Context, open_context
from reidserve.service.logs import configure_logging
from reidserve.service.queue import APPLICATION, QUEUE, WORKFLOW_VERSION, workflow_id
from reidserve.service.steps import STEPS, Step
from reidserve.service.threads import single_threaded_libraries
from reidserve.settings import Settings
from reidserve.storage.jobs import unfinished

_EXECUTOR_ID = "local"
"""The same at every start: DBOS resumes the workflows that this id left unfinished."""

_POLL_SECONDS = 0.25
_SWEEP_SECONDS = 2

_GIVEN_UP = {
    "MAX_RECOVERY_ATTEMPTS_EXCEEDED": (
        "The worker was stopped during this job too many times (REID_MAX_JOB_RECOVERIES), perhaps "
        "for lack of memory. See the server's log, and start a new job."
    ),
    "ERROR": "The job could not record its outcome. See the server's log, and start a new job.",
}


def main() -> NoReturn:
    configure_logging()
    settings = Settings.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_exit_with_server, daemon=True).start()
    with (
        (settings.data_dir / "worker.lock").open("w") as lock,
        open_context(settings) as context,
        single_threaded_libraries(),
    ):
        # An earlier worker may still be on its way out, and two must never share the executor id.
        fcntl.flock(lock, fcntl.LOCK_EX)
        _launch(context)
        while True:
            _fail_abandoned_jobs(context)
            time.sleep(_SWEEP_SECONDS)


def _exit_with_server() -> NoReturn:
    sys.stdin.read()
    os._exit(0)  # Jobs survive a crash, so there is nothing to wait for.


def _launch(context: Context) -> None:
    DBOS(
        config={
            "name": APPLICATION,
            "application_version": WORKFLOW_VERSION,
            "executor_id": _EXECUTOR_ID,
            "system_database_url": context.settings.resolved_database_url,
            "run_migrations": False,
            "serializer": DBOSPortableJSONSerializer(),
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )
    for kind, steps in STEPS.items():
        _register(context, kind, steps)
    DBOS.launch()
    DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)


def _register(context: Context, kind: str, steps: Sequence[Step]) -> None:
    @DBOS.workflow(name=kind, max_recovery_attempts=context.settings.max_job_recoveries)
    def run(job_id: int) -> None:
        for step in steps:
            DBOS.run_step({"name": step.name}, step.run, context, job_id)


def _fail_abandoned_jobs(context: Context) -> None:
    """Tell the user of each job that DBOS has given up, which would otherwise run for ever."""
    with context.database.reading() as connection:
        job_ids = unfinished(connection)
    for job_id in job_ids:
        workflow = DBOS.get_workflow_status(workflow_id(job_id))
        if workflow and workflow.status in _GIVEN_UP:
            jobs.fail(context, job_id, _GIVEN_UP[workflow.status])


if __name__ == "__main__":
    try:
        main()
    except Exception:
        # A job's thread would keep a failed worker alive, and its lock is released by now.
        traceback.print_exc()
        os._exit(1)
