"""Running a contender as a process of its own, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from statistics import median

import httpx

_TIMEOUT_SECONDS = 300
_WARM_STARTS = 5


@dataclass(frozen=True)
class Server:
    http: httpx.Client
    pid: int
    start_seconds: float
    """From launch until `/readyz` answered 200."""

    def peak_gigabytes(self) -> float:
        """The peaks of its own and its children's resident memory, summed. Linux only."""
        total = 0
        for file in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                status = dict(line.split(":", 1) for line in file.read_text().splitlines())
                if self.pid in (int(status["Pid"]), int(status["PPid"])):
                    total += int(status.get("VmHWM", "0").split()[0]) * 1024
        return total / 1e9


@contextmanager
def serving(arguments: list[str], log: Path, variables: Mapping[str, str]) -> Iterator[Server]:
    """Run Python with these arguments and `--port`, until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, *arguments, "--port", str(port)]
    key = token_hex(16)
    # Without bytecode, which an installed package has, each start would compile the sources.
    environment = {**os.environ, **variables, "REID_API_KEY": key, "PYTHONDONTWRITEBYTECODE": ""}
    headers = {"Authorization": f"Bearer {key}"}
    url = f"http://127.0.0.1:{port}"
    with (
        httpx.Client(base_url=url, headers=headers, timeout=None, trust_env=False) as http,
        log.open("w") as output,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        try:
            while not _is_ready(http):
                if process.poll() is not None or time.perf_counter() - start > _TIMEOUT_SECONDS:
                    raise RuntimeError(f"The server did not get ready:\n{log.read_text()}")
                time.sleep(0.02)
            yield Server(http, process.pid, time.perf_counter() - start)
        finally:
            process.terminate()
            process.wait()


def warm_start_seconds(start: Callable[[], AbstractContextManager[Server]]) -> float:
    """The median of a few starts, after one that fills the caches and does not count."""
    seconds = []
    for _ in range(1 + _WARM_STARTS):
        with start() as server:
            seconds.append(server.start_seconds)
    return median(seconds[1:])


def _is_ready(http: httpx.Client) -> bool:
    try:
        return http.get("/readyz").is_success
    except httpx.TransportError:
        return False
