"""One log format for the server and its worker."""

import logging


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("reidserve").setLevel(logging.INFO)
