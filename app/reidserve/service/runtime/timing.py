"""The request that is being served: its id, who sent it, and where its time goes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import perf_counter

from reidserve.host.priority import give_way


@dataclass
class Trace:
    request_id: str
    actor: str = "unknown"
    """The owner of the request's key, as the audit log names them."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The time spent in each stage. It is added to the metrics after the answer is sent."""


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def note(name: str, start: float) -> float:
    """Add the time since `start` to a stage of the request, if any. Returns the next start.

    The end of a stage is also where bulk work gives way to lone searches, so hold no lock here.
    """
    give_way()
    now = perf_counter()
    if trace := current.get():
        trace.seconds[name] = trace.seconds.get(name, 0) + now - start
    return now


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Time a block. What stages inside it take counts for them alone."""
    trace = current.get()
    seconds = trace.seconds if trace else {}
    start, noted = perf_counter(), sum(seconds.values())
    try:
        yield
    finally:
        note(name, start + sum(seconds.values()) - noted)
