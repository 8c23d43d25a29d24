"""`reid serve` and `reid worker`."""

import logging
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from reidserve.host.garbage import long_lived_objects
from reidserve.service.runtime.logs import configure_logging
from reidserve.settings import read_settings

logger = logging.getLogger(__name__)

DataDir = Annotated[
    Path | None, Option(help="Where this machine's data is kept.", show_default="reid-data")
]


def serve(
    host: Annotated[
        str | None, Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, Option(help="The port. 0 takes a free one.", show_default="8000")
    ] = None,
    data_dir: DataDir = None,
    worker: Annotated[
        bool | None, Option(help="Whether to run jobs here too.", show_default="worker")
    ] = None,
) -> None:
    """Run the service, with a worker for its jobs. REID_* variables hold further settings."""
    os.umask(0o077)
    settings = read_settings(host=host, port=port, data_dir=data_dir, worker=worker)
    configure_logging()
    logging.getLogger("uvicorn").setLevel(logging.INFO)

    with long_lived_objects():
        from reidserve.api.server import configured_server

    with configured_server(settings) as server:
        where = settings.key_file if settings.api_key is None else "REID_API_KEY"
        logger.info(
            "The console is at /, the calls are described at /docs, and the key is in %s", where
        )
        server.run()


def worker(data_dir: DataDir = None) -> None:
    """Run jobs for the servers on REID_DATABASE_URL, or on the same data folder."""
    os.umask(0o077)
    settings = read_settings(data_dir=data_dir)
    configure_logging()
    os.nice(settings.worker_niceness)  # Before there are threads, since on Linux each has its own.

    with long_lived_objects():
        from reidserve.service.jobs.worker import work
        from reidserve.service.runtime.startup import prepare

    prepare(settings, serving=False)
    work(settings)
