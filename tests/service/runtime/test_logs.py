import json
import subprocess
import sys

_NOISY = """
import logging, threading, warnings
from reidserve.service.runtime.logs import configure_logging
configure_logging()
from dbos import DBOS
DBOS(config={"name": "noisy", "system_database_url": "sqlite:///unused", "log_level": "WARNING"})
DBOS.logger.warning("two\\nlines")
warnings.warn("careful")
thread = threading.Thread(target=lambda: {}["Zelda"])
thread.start()
thread.join()
int("Zelda")
"""


def test_dbos_warnings_and_crashes_are_json_lines_without_the_errors_text(tmp_path):
    command = [sys.executable, "-c", _NOISY]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    *_, dbos, warning, thread, process = map(json.loads, log.splitlines())
    assert (dbos["logger"], warning["logger"]) == ("dbos", "py.warnings")
    assert [line["errors"][0]["type"] for line in (thread, process)] == ["KeyError", "ValueError"]
    assert "Zelda" not in log
