"""Keeping a worker process alive beside the server.

`reid serve` must run jobs by itself, with no systemd or container runtime to restart a worker.
"""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reidserve.settings import Settings

logger = logging.getLogger(__name__)

STOP_SECONDS = 5
"""How long a worker may take to hand its tasks back."""

_POLL_SECONDS = 0.2
_RESTART_SECONDS = 1


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """If the settings ask for a worker, run one during the block, and replace it if it dies."""
    if not settings.worker:
        yield
        return
    stopped = threading.Event()

    def supervise() -> None:
        while not stopped.is_set():
            try:
                _run_worker(settings, stopped)
            except OSError:
                logger.exception("The worker could not be started")
            stopped.wait(_RESTART_SECONDS)

    thread = threading.Thread(target=supervise, name="supervisor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _run_worker(settings: Settings, stopped: threading.Event) -> None:
    # -P keeps the working directory off the import path, and a process group of its own keeps
    # Ctrl-C for the server.
    command = [sys.executable, "-P", "-m", "reidserve.service.jobs.worker"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, process_group=0) as worker:
        assert worker.stdin is not None
        # Set from here, before the worker has threads, since on Linux each has its own priority.
        niceness = os.getpriority(os.PRIO_PROCESS, 0) + settings.worker_niceness
        os.setpriority(os.PRIO_PROCESS, worker.pid, niceness)
        worker.stdin.write(f"{settings.model_dump_json(exclude={'api_key'})}\n".encode())
        logger.info("Started worker %s", worker.pid)
        while worker.poll() is None:
            if stopped.wait(_POLL_SECONDS):
                worker.terminate()
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(STOP_SECONDS)
                worker.kill()
                return
        logger.warning("Worker %s ended with status %s", worker.pid, worker.returncode)
