"""The process that runs jobs and their chunks: `reid worker`, or one that `supervisor` starts.

A supervised worker reads its settings as one line of standard input, and exits when that input
closes. So it ends with the server, however the server ends.

Neither Python nor DBOS can interrupt a thread. So a worker with a hung task hands its other tasks
back, as at a shutdown, and is replaced.
"""

import faulthandler
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer, error

from reidserve.service.context import Context, open_context
from reidserve.service.jobs import presence, queue
from reidserve.service.jobs.dispatcher import ROUND_SECONDS, Dispatcher
from reidserve.service.jobs.steps import run_task
from reidserve.service.jobs.supervisor import STOP_SECONDS
from reidserve.service.jobs.watchdog import Watchdog
from reidserve.service.models import checkpoints
from reidserve.service.runtime.logs import configure_logging
from reidserve.service.runtime.threads import POLL_SECONDS, repeating, single_threaded_libraries
from reidserve.settings import Settings
from reidserve.storage.jobs import tasks
from reidserve.storage.jobs.tasks import Task
from reidserve.storage.tables import now

logger = logging.getLogger("reidserve.service.jobs.worker")  # `__name__` may be "__main__".

_HEARTBEATS_PER_LEASE = 6
_RESTART_SECONDS = 20
"""How long a worker with a hung task tries to hand the others back."""
_FROZEN_SECONDS = 300
"""How long the process may go without running any Python code before it ends itself."""
_CLEAN_UP_SECONDS = 60
_WORKFLOWS_KEPT = timedelta(hours=1)
_SLOT_FREE_SECONDS = 0.02
"""How long after a task DBOS has usually recorded its end, and would take another."""


def _restart() -> NoReturn:
    """Run this process's command again in its place. It keeps its niceness, so adds none."""
    os.execve(sys.executable, sys.orig_argv, os.environ | {"REID_WORKER_NICENESS": "0"})


def work(settings: Settings, restart: Callable[[], NoReturn] = _restart) -> NoReturn:
    """Work on a prepared database until SIGTERM or SIGINT, then hand the tasks back and exit."""
    stopped = threading.Event()

    def stop() -> NoReturn:
        stopped.set()
        # Without the database nothing can be handed back, and the tasks wait for their leases.
        time.sleep(STOP_SECONDS)
        os._exit(1)

    for number in (signal.SIGTERM, signal.SIGINT):
        # Setting the event from the handler itself could wait for a lock that this thread holds.
        signal.signal(number, lambda *_: threading.Thread(target=stop).start())
    with (
        open_context(settings, wait_for_database=True) as context,
        presence.present(settings.data_dir / "workers") as name,
        single_threaded_libraries(),
    ):
        # Tasks' threads cannot be interrupted, and would keep the process alive.
        try:
            _Worker(context, name, stopped, restart).run()
        except Exception:
            logger.exception("The worker failed")
            os._exit(1)
        os._exit(0)


class _Worker:
    def __init__(
        self, context: Context, name: str, stopped: threading.Event, restart: Callable[[], NoReturn]
    ) -> None:
        self._context = context
        self._name = name
        self._stopped = stopped
        self._restart = restart
        self._dispatcher = Dispatcher(context)
        self._watchdog = Watchdog(context)
        self._hung: Task | None = None

    def run(self) -> None:
        settings = self._context.settings
        self._launch()
        logger.info("Worker %s is taking jobs", self._name)
        with (
            repeating(self._dispatch, ROUND_SECONDS),
            repeating(self._watch, ROUND_SECONDS),
            repeating(self._send_heartbeats, settings.lease_seconds / _HEARTBEATS_PER_LEASE),
            repeating(self._context.database.end_stalled_writers, settings.lease_seconds),
            repeating(self._clean_up, _CLEAN_UP_SECONDS),
        ):
            # It polls, since a signal may reach another thread.
            while not (self._stopped.wait(POLL_SECONDS) or self._hung):
                # Native code that hangs with the GIL stops every Python thread, but not this timer.
                faulthandler.dump_traceback_later(_FROZEN_SECONDS, exit=True)
        if self._hung:
            # The hung task may hold a lock in the database, which only the process's end frees.
            threading.Timer(_RESTART_SECONDS, self._restart).start()
            faulthandler.cancel_dump_traceback_later()
            self._watchdog.end(self._hung)
        DBOS.destroy()
        self._dispatcher.release(self._name)
        logger.info("Worker %s has stopped, and handed its tasks back", self._name)
        if not self._stopped.is_set():
            self._restart()

    def _launch(self) -> None:
        DBOS(
            config={
                "name": queue.APPLICATION,
                "application_version": queue.WORKFLOW_VERSION,
                "executor_id": self._name,
                "system_database_url": queue.dbos_url(self._context.database),
                "run_migrations": False,
                "serializer": DBOSPortableJSONSerializer(),
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=queue.WORKFLOW)
        def run(job_id: int, chunk_id: int | None, attempt: int) -> None:
            DBOS.run_step({"name": "work"}, self._run, Task(job_id, chunk_id, attempt))
            threading.Timer(_SLOT_FREE_SECONDS, _look_for_chunks).start()

        DBOS.launch()
        for name, slots in queue.CONCURRENCY.items():
            DBOS.register_queue(name, worker_concurrency=slots, polling_interval_sec=POLL_SECONDS)

    def _run(self, task: Task) -> None:
        logger.log(
            logging.DEBUG if task.chunk_id else logging.INFO, "Taking %s", queue.workflow_id(task)
        )
        with self._watchdog.watching(task) as observer:
            run_task(self._context, task, observer)
        if self._stopped.is_set() or self._hung:
            threading.Event().wait()  # Until the process ends, since DBOS can record nothing more.

    def _dispatch(self) -> None:
        with presence.dead_workers(self._context.settings.data_dir / "workers") as dead:
            self._dispatcher.run_round(self._watchdog.running, dead)

    def _watch(self) -> None:
        self._hung = self._hung or self._watchdog.find_hung()

    def _send_heartbeats(self) -> None:
        for task in self._watchdog.running:
            with self._context.database.writing() as connection:
                tasks.record_heartbeat(connection, task)

    def _clean_up(self) -> None:
        """Free deleted models, and delete the files and workflows of attempts that are over."""
        self._context.model_cache.drop_deleted()
        checkpoints.remove_orphans(self._context)
        old = DBOS.list_workflows(
            dequeued_before=(now() - _WORKFLOWS_KEPT).isoformat(),
            limit=1000,
            load_input=False,
            load_output=False,
        )
        with self._context.database.reading() as connection:
            current = set(map(queue.workflow_id, tasks.heartbeats(connection)))
        DBOS.delete_workflows([each.workflow_id for each in old if each.workflow_id not in current])


def _look_for_chunks() -> None:
    """Take the next chunk now, without waiting for the queue's next poll."""
    with suppress(error.DBOSException):  # The worker is stopping.
        DBOS.wake_queue(queue.CHUNKS)


def _exit_with_server() -> NoReturn:
    sys.stdin.read()
    os._exit(0)  # Jobs survive a crash, so there is nothing to wait for.


if __name__ == "__main__":
    configure_logging()
    given = Settings.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_exit_with_server, daemon=True).start()
    work(given, restart=lambda: os._exit(1))  # The supervisor starts another.
