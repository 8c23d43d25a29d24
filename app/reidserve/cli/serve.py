"""`reid serve`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from reidserve.service.logs import configure_logging
from reidserve.settings import read_settings

logger = logging.getLogger(__name__)


def serve(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port. 0 takes a free one.", show_default="8000")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Where all data is kept.", show_default="reid-data")
    ] = None,
) -> None:
    """Run the service, with a worker for its jobs. REID_* variables hold further settings."""
    settings = read_settings(host=host, port=port, data_dir=data_dir)
    configure_logging()
    logging.getLogger("uvicorn").setLevel(logging.INFO)

    from reidserve.api.server import configured_server

    with configured_server(settings) as server:
        where = settings.key_file if settings.api_key is None else "REID_API_KEY"
        logger.info(
            "The console is at /, the calls are described at /docs, and the key is in %s", where
        )
        server.run()
