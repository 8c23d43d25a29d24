"""Serving the application with uvicorn."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from reidserve.api.app import create_app
from reidserve.errors import ReidError
from reidserve.service.context import open_context
from reidserve.service.startup import prepare
from reidserve.service.threads import single_threaded_libraries
from reidserve.settings import Settings


@contextmanager
def configured_server(settings: Settings) -> Iterator[uvicorn.Server]:
    """A server on a prepared data folder, ready to be run."""
    prepare(settings)
    with open_context(settings) as context, single_threaded_libraries():
        config = uvicorn.Config(
            create_app(context),
            host=settings.host,
            port=settings.port,
            log_config=None,
            access_log=False,  # Paths hold people's names.
        )
        yield uvicorn.Server(config)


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
