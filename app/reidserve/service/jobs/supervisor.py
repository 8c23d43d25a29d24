"""Keeping a worker process alive beside the server.

`reid serve` must run jobs by itself, with no systemd or container runtime to restart a worker.
"""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reidserve.service.runtime.threads import repeating
from reidserve.settings import Settings

logger = logging.getLogger(__name__)

STOP_SECONDS = 5
"""How long a worker may take to hand its tasks back."""

_RESTART_SECONDS = 1


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """If the settings ask for a worker, run one during the block, and replace it if it dies."""
    if not settings.worker:
        yield
        return
    worker = _start_worker(settings)

    def replace_dead_worker() -> None:
        nonlocal worker
        if worker.poll() is not None:
            logger.warning("Worker %s ended with status %s", worker.pid, worker.returncode)
            with worker:  # This closes its pipe.
                worker = _start_worker(settings)

    try:
        with repeating(replace_dead_worker, _RESTART_SECONDS, wait=True):
            yield
    finally:
        with worker:
            worker.terminate()
            with suppress(subprocess.TimeoutExpired):
                worker.wait(STOP_SECONDS)
            worker.kill()


def _start_worker(settings: Settings) -> subprocess.Popen[bytes]:
    # -P keeps the working directory off the import path, and a process group of its own keeps
    # Ctrl-C for the server.
    command = [sys.executable, "-P", "-m", "reidserve.service.jobs.worker"]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, process_group=0)
    assert worker.stdin is not None
    # Set from here, before the worker has threads, since on Linux each has its own priority.
    niceness = os.getpriority(os.PRIO_PROCESS, 0) + settings.worker_niceness
    os.setpriority(os.PRIO_PROCESS, worker.pid, niceness)
    worker.stdin.write(f"{settings.model_dump_json(exclude={'api_key'})}\n".encode())
    logger.info("Started worker %s", worker.pid)
    return worker
