"""Servers and workers on loopback, which are started again whenever they end."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import TypeVar

from reidserve.client import Client
from tests.detectors import figure_finder
from tests.machines.processes import ADDRESS, Machine

Answer = TypeVar("Answer")

PATIENCE_SECONDS = 300
_LEASE_SECONDS = 10
_DATABASE_AWAY = "error: The database cannot be opened"


class StuckError(Exception):
    pass


def wait_for(what: str, ask: Callable[[], Answer], pause: float = 0.1) -> Answer:
    """The first true answer."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (answer := ask()):
        if time.monotonic() > deadline:
            raise StuckError(f"Waited {PATIENCE_SECONDS} s for {what}.")
        time.sleep(pause)
    return answer


class Process:
    """One place for a server or a worker, and the process that fills it at present."""

    def __init__(self, name: str, data_dir: Path, logs: Path, settings: dict[str, object]) -> None:
        self.name, self.data_dir = name, data_dir
        self.is_server = name.startswith("server")
        self.client: Client | None = None
        """Set while a server is listening."""
        self.writes: list[object] = []
        """An entry for each that is in flight."""
        self._logs = (logs / f"{name}-{number}.log" for number in count())
        self._settings = settings
        self.start()

    def start(self) -> None:
        command = ("serve", "--no-worker") if self.is_server else ("worker",)
        self.machine = Machine(self.data_dir, *command, log=next(self._logs), **self._settings)

    def kill(self) -> None:
        self.client = None
        self.machine.kill()

    def is_ready(self) -> bool:
        return bool(self.machine.logged("Ready" if self.is_server else "is taking jobs"))

    def connect(self) -> None:
        """Requests go to a server as soon as it listens, also while it warms up."""
        if self.is_server and not self.client and (found := self.machine.logged(ADDRESS)):
            client = Client(found[0], str(self._settings["api_key"]), retries=0)
            client.http.timeout = PATIENCE_SECONDS
            self.client = client


class Site:
    """On PostgreSQL, two servers and two workers with a data folder each. On SQLite, one server
    and two workers that share one.
    """

    def __init__(self, folder: Path, database_url: str | None) -> None:
        self.folder = folder
        self.exits: Counter[bool] = Counter()
        """Of processes that ended by themselves, by whether the database was away."""
        settings = {
            "api_key": token_hex(16),
            "database_url": database_url or "",
            "lease_seconds": _LEASE_SECONDS,
            "detector": figure_finder(folder),
        }

        def start(name: str) -> Process:
            return Process(name, folder / (name if database_url else "data"), folder, settings)

        self.servers = [start(f"server{number}") for number in range(2 if database_url else 1)]
        self.workers = [start(f"worker{number}") for number in range(2)]
        self.processes = self.servers + self.workers

    def wait_for(self, what: str, ask: Callable[[], Answer], pause: float = 0.1) -> Answer:
        """Meanwhile do what a supervisor would. Only the thread that kills may call this."""

        def supervise_and_ask() -> Answer:
            for each in self.processes:
                if each.machine.process.poll() is not None:
                    self.exits[bool(each.machine.logged(_DATABASE_AWAY))] += 1
                    each.client = None
                    each.start()
                each.connect()
            return ask()

        return wait_for(what, supervise_and_ask, pause)

    def await_ready(self, *processes: Process) -> None:
        for each in processes:
            self.wait_for(f"{each.name} to be ready", each.is_ready)
            each.connect()

    def count_logged(self, text: str) -> int:
        return sum(log.read_text().count(text) for log in self.folder.glob("*.log"))


@contextmanager
def running_site(folder: Path, database_url: str | None) -> Iterator[Site]:
    site = Site(folder, database_url)
    try:
        site.await_ready(*site.processes)
        yield site
    finally:
        for each in site.processes:
            each.kill()
