"""What request ids, stage times, metrics and the log's line add to a request.

    python -m benchmarks.observing

An application that only notes a search's stages and answers is called with and without them.
"""

import asyncio
import tempfile
from contextlib import redirect_stderr
from statistics import median
from time import perf_counter

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reidserve.api.metrics import Metrics
from reidserve.api.request_log import LogRequests
from reidserve.service.runtime.logs import configure_logging
from reidserve.service.runtime.timing import stage

_STAGES = ("receive", "wait", "decode", "describe", "shortlist", "read", "rank", "results")


async def staged(scope: Scope, receive: Receive, send: Send) -> None:
    for name in _STAGES:
        with stage(name):
            pass
    await Response()(scope, receive, send)


async def microseconds(app: ASGIApp) -> tuple[float, float]:
    """Until the answer has been sent, and until the call returns."""
    sent = 0.0

    async def receive() -> Message:
        return {"type": "http.request"}

    async def send(_: Message) -> None:
        nonlocal sent
        sent = perf_counter()

    start = perf_counter()
    await app({"type": "http", "method": "POST", "headers": []}, receive, send)
    return 1e6 * (sent - start), 1e6 * (perf_counter() - start)


async def main() -> None:
    bare, observed = Response(), LogRequests(staged, Metrics(), [])
    rounds = [(await microseconds(bare), await microseconds(observed)) for _ in range(5000)]
    for place, name in enumerate(("Before the answer is sent", "In all")):
        added = median(after[place] - before[place] for before, after in rounds)
        print(f"{name}: {added:.0f} µs more")


if __name__ == "__main__":
    with tempfile.TemporaryFile("w") as log, redirect_stderr(log):
        configure_logging()
        asyncio.run(main())
