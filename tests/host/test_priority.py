"""The order of urgent and bulk work. The clock is the test's, so nothing here is timed."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reidserve.api.state import RequestPool
from reidserve.host import priority
from reidserve.service.runtime.timing import stage


@pytest.fixture
def paused(monkeypatch):
    """Set once a thread gives way. It then waits for as long as urgent work lasts."""
    event, wait_for = threading.Event(), priority._urgent_ended.wait_for
    monkeypatch.setattr(
        priority._urgent_ended, "wait_for", lambda ended, _: event.set() or wait_for(ended)
    )
    return event


def test_bulk_work_stops_after_its_stage_until_a_search_is_done(paused):
    order, searching = [], threading.Event()

    def upload():
        with stage("decode"):
            assert searching.wait(60)
        order.append("upload")

    def search():
        with stage("decode"):
            searching.set()
            assert paused.wait(60)
        order.append("search")

    async def both():
        await asyncio.gather(
            RequestPool(1, 1).run(upload), RequestPool(1, 1, is_urgent=True).run(search)
        )

    asyncio.run(both())
    assert order == ["search", "upload"]


def test_bulk_work_keeps_half_its_time_under_endless_urgent_work(monkeypatch):
    clock = [1000.0]

    def spend(seconds):
        clock[0] += seconds

    def work():
        for _ in range(100):
            spend(0.01)
            priority.give_way()

    monkeypatch.setattr(priority, "monotonic", lambda: clock[0])
    monkeypatch.setattr(priority._urgent_ended, "wait_for", lambda _, seconds: spend(seconds))
    with priority.urgent(), ThreadPoolExecutor(1, initializer=priority.mark_as_bulk) as bulk:
        bulk.submit(work).result()
    assert clock[0] - 1000 == pytest.approx(2, abs=priority.LONGEST_PAUSE_SECONDS)
