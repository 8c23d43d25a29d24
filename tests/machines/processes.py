"""`reid` commands as real processes, each with a data folder of its own as on its own machine."""

import os
import re
import subprocess
import sys
from pathlib import Path

from reidserve.client import Client
from tests.api.helpers import eventually

ADDRESS = r"running on (http://[\d.:]+)"


class Machine:
    def __init__(self, folder, *arguments, prefix=(), log=None, threads=1, **settings):
        """With `threads=None`, the process computes on every core."""
        self.data_dir, self.log = folder, log or folder.with_suffix(".log")
        command = [*prefix, Path(sys.executable).with_name("reid"), *arguments]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("REID_")}
        settings = {"data_dir": folder, "port": 0, "worker_niceness": 0} | settings
        environment |= {f"REID_{name.upper()}": str(value) for name, value in settings.items()}
        if threads:
            environment["OMP_NUM_THREADS"] = str(threads)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stderr=log)

    def logged(self, pattern):
        return re.findall(pattern, self.log.read_text())

    def await_log(self, pattern):
        eventually(lambda: self.logged(pattern) or self.process.poll() is not None)
        assert self.logged(pattern), self.log.read_text()
        return self.logged(pattern)

    def client(self, key_of=None):
        [url] = self.await_log(ADDRESS)
        return Client(url, ((key_of or self).data_dir / "api-key").read_text().strip())

    def kill(self):
        self.process.kill()
        self.process.wait()
