"""Urgent work goes before bulk work: a lone search before batches and uploads.

Bulk work has threads of its own, which pause between their steps while urgent work is under way.
A lower priority in the operating system would not do, since such a thread still takes its turn at
Python's interpreter lock, and keeps the lock for longer.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

LONGEST_PAUSE_SECONDS = 0.25


class _Thread(threading.local):
    is_bulk = False
    resumed_at = 0.0
    """When the thread last came back from `give_way`, in monotonic seconds."""
    allowance = 0.0
    """The seconds for which the thread may pause. It earns them by running."""


_thread = _Thread()
_urgent_ended = threading.Condition()
_urgent_count = 0


def mark_as_bulk() -> None:
    """From now on, the calling thread gives way to urgent work."""
    _thread.is_bulk = True


def is_bulk() -> bool:
    return _thread.is_bulk


def is_alone() -> bool:
    """Whether the calling thread's work may take every core: it is not bulk, and no more waits."""
    return not _thread.is_bulk and _urgent_count <= 1


@contextmanager
def urgent() -> Iterator[None]:
    """Bulk threads give way while the block runs."""
    global _urgent_count
    with _urgent_ended:
        _urgent_count += 1
    try:
        yield
    finally:
        with _urgent_ended:
            _urgent_count -= 1
            if not _urgent_count:
                _urgent_ended.notify_all()


def give_way() -> None:
    """On a bulk thread, wait until no urgent work is under way.

    A thread pauses for no longer than it has run, so it keeps half of its time under any load.
    """
    if not _thread.is_bulk:
        return
    start = monotonic()
    allowance = min(LONGEST_PAUSE_SECONDS, _thread.allowance + start - _thread.resumed_at)
    if _urgent_count:
        with _urgent_ended:
            _urgent_ended.wait_for(lambda: not _urgent_count, allowance)
    _thread.resumed_at = monotonic()
    _thread.allowance = max(0, allowance - (_thread.resumed_at - start))
