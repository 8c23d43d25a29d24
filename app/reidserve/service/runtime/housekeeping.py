"""A server's background threads for wiping, expiry, cleanup and storing the audit spool."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from reidserve.service.context import Context
from reidserve.service.privacy import audit, cleanup, erasure, expiry, retention
from reidserve.service.runtime.threads import repeating
from reidserve.storage.jobs import video_files

_EXPIRY_SECONDS = 10
_CLEANUP_SECONDS = 5
_LEAST_PAUSE_SECONDS = 0.1
"""A writer that waits for SQLite's lock asks for it this often."""


@contextmanager
def housekeeping(context: Context) -> Iterator[None]:
    stopped = threading.Event()

    def sweep() -> None:
        erasure.sweep(context)

    def discard_videos() -> None:
        video_files.discard_unused(context.database)

    def expire() -> None:
        """Expire in batches, leaving the database to other writers at least half the time."""
        start = time.monotonic()
        while retention.expire_batch(context) | retention.expire_audit_batch(context):
            if stopped.wait(max(_LEAST_PAUSE_SECONDS, time.monotonic() - start)):
                return
            start = time.monotonic()

    def clean() -> None:
        while cleanup.clean_batch(context) and not stopped.is_set():
            pass

    expiry.trusted_now(context)  # Before anything is stored under a clock that may be wrong.
    try:
        with (
            repeating(sweep, erasure.SWEEP_SECONDS, wait=True),
            repeating(discard_videos, erasure.SWEEP_SECONDS, wait=True),
            repeating(context.audit_spool.flush, audit.FLUSH_SECONDS, wait=True),
            repeating(expire, _EXPIRY_SECONDS),
            repeating(clean, _CLEANUP_SECONDS, wait=True),
        ):
            try:
                yield
            finally:
                stopped.set()
    finally:
        context.audit_spool.flush()
        sweep()
