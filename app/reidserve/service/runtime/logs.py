"""One log format for the server, its worker and their libraries: a JSON object on each line."""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

from reidserve.service.runtime import faults, timing

logger = logging.getLogger(__name__)


class JsonLines(logging.Formatter):
    """A record's `fields`, given as `extra`, become entries of its line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if trace := timing.current.get():
            line["request_id"] = trace.request_id
        if record.exc_info and record.exc_info[1]:
            line["errors"] = [_described(error) for error in faults.chain(record.exc_info[1])]
        return json.dumps(line)


def _described(error: BaseException) -> dict[str, Any]:
    """An error's type and stack. Its message is left out, since it may quote a name or a row."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "type": f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins."),
        "reason": faults.reason(error),
        "stack": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("reidserve").setLevel(logging.INFO)
    # It quotes bytes of a malformed body, and the sender is told anyway.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    # Unless it finds a handler, DBOS adds one with a format of its own.
    dbos = logging.getLogger("dbos")
    dbos.handlers, dbos.propagate = [logging.NullHandler()], True
    sys.excepthook = lambda _, error, __: logger.critical("The process failed", exc_info=error)
    threading.excepthook = lambda end: logger.critical("A thread failed", exc_info=end.exc_value)
