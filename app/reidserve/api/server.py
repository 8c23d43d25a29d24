"""Serving the application with uvicorn."""

import logging
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import NoReturn

import uvicorn

from reidserve.api.app import create_app
from reidserve.api.connection_limits import BoundedConnection
from reidserve.errors import ReidError
from reidserve.service.context import open_context
from reidserve.service.runtime.startup import prepare
from reidserve.service.runtime.threads import single_threaded_libraries
from reidserve.settings import Settings

logger = logging.getLogger(__name__)

NOTICE_SECONDS = 3
"""After SIGTERM, how long new requests are served while `/readyz` turns a load balancer away."""
GRACE_SECONDS = 20
"""How long the requests in flight then have."""
DEADLINE_SECONDS = 28
"""When the process ends whatever it waits for. Kubernetes would kill it after 30."""


class _Server(uvicorn.Server):
    """A server whose shutdown on a signal is announced, and bounded."""

    def __init__(self, config: uvicorn.Config, stopping: threading.Event) -> None:
        super().__init__(config)
        self._stopping = stopping
        self._signal: int | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._signal = sig
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        if self._signal == signal.SIGTERM:
            self.config.timeout_lame_duck = NOTICE_SECONDS
        if self._signal:
            deadline = threading.Timer(DEADLINE_SECONDS, _give_up)
            deadline.daemon = True
            deadline.start()
        await super().shutdown(sockets)


def _give_up() -> NoReturn:
    logger.error("The shutdown has taken %s seconds, and is cut short", DEADLINE_SECONDS)
    os._exit(1)  # What has been acknowledged is committed, and jobs survive a crash.


@contextmanager
def configured_server(settings: Settings) -> Iterator[uvicorn.Server]:
    """A server on a prepared data folder, ready to be run."""
    prepare(settings)
    tempfile.gettempdir()  # Settled now: the first look passes over a folder that is full by then.
    with open_context(settings) as context, single_threaded_libraries():
        app = create_app(context)
        config = uvicorn.Config(
            app,
            host=settings.host,
            port=settings.port,
            http=partial(BoundedConnection, settings.stall_seconds),  # type: ignore[arg-type]
            timeout_keep_alive=settings.keep_alive_seconds,
            timeout_graceful_shutdown=GRACE_SECONDS,
            log_config=None,
            access_log=False,  # Paths hold people's names.
        )
        yield _Server(config, app.state.reid.stopping)


@contextmanager
def background_server(settings: Settings) -> Iterator[str]:
    """Serve from a thread while the block runs, and yield the URL. Port 0 takes a free one."""
    with configured_server(settings) as server:
        thread = threading.Thread(target=server.run, name="server", daemon=True)
        thread.start()
        try:
            while not server.started:
                thread.join(0.02)
                if not thread.is_alive():
                    raise ReidError("The server did not start. Its log has the cause.")
            yield f"http://{settings.host}:{server.servers[0].sockets[0].getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
