"""A server's threads, and its one budget for them.

Requests and cues each have their own pool. A library that spread every call over all cores on top
of those would only make them wait for each other.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2
import faiss
from threadpoolctl import threadpool_limits

from reidserve.host.priority import mark_as_bulk
from reidserve.storage.engine.postgresql import is_transient

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
"""How often a server looks for what other processes have done."""

_RETRY_SECONDS = 10
_RECONNECT_SECONDS = 1


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Limit BLAS and OpenCV, whose settings hold for the whole process."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(before)


def limit_this_thread() -> None:
    """Keep faiss on the calling thread. OpenMP's setting holds for one thread only."""
    faiss.omp_set_num_threads(1)


def limit_bulk_thread() -> None:
    """`limit_this_thread`, for a thread whose work gives way to lone searches."""
    limit_this_thread()
    mark_as_bulk()


@contextmanager
def repeating(work: Callable[[], None], seconds: float, wait: bool = False) -> Iterator[None]:
    """Do something every so often while the block runs. `wait` lets its last round end."""
    stopped = threading.Event()

    def repeat() -> None:
        limit_bulk_thread()
        while not stopped.wait(seconds):
            try:
                work()
            except Exception as error:
                if is_transient(error):
                    logger.warning("%s was cut off from the database", work.__qualname__)
                    stopped.wait(_RECONNECT_SECONDS)
                else:
                    logger.exception("%s failed, and will be tried again", work.__qualname__)
                    stopped.wait(_RETRY_SECONDS)

    thread = threading.Thread(target=repeat, name=work.__name__, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        if wait:
            thread.join()
