"""The faults, each of which waits for real work and is then aimed at some."""

import sys
import time
from contextlib import suppress
from functools import partial
from random import Random

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.site import Process, Site
from reidserve.client.connection import ServiceError
from tests.postgres import Cluster

_FEWEST_WRITES = 10
_FAULTS_A_JOB = 8
"""So many faults at most may pass before another job must succeed."""

_SHARE_WHILE_STARTING = 0.15
_LONGEST_AIM_SECONDS = 0.03
_LONGEST_OUTAGE_SECONDS = 6


class Striker:
    def __init__(self, site: Site, cluster: Cluster | None, ledger: Ledger, chance: Random) -> None:
        self._site, self._cluster, self._ledger, self._chance = site, cluster, ledger, chance

    def strike(self, kills: int, restarts: int) -> list[int]:
        """Returns how many writes were acknowledged before each fault, since the one before."""
        faults = [(self._kill_server, self._kill_worker)[number % 2] for number in range(kills)]
        faults += [self._crash_database] * restarts
        self._chance.shuffle(faults)
        site, counts = self._site, self._ledger.counts
        writes, before, jobs = [], 0, self._jobs_succeeded()
        for number, fault in enumerate(faults, 1):
            site.wait_for("writes", lambda at=before: counts["writes"] >= at + _FEWEST_WRITES)
            if number % _FAULTS_A_JOB == 0:
                site.wait_for("a job", lambda at=jobs: self._jobs_succeeded() > at, pause=1)
                jobs = max(jobs + 1, self._jobs_succeeded())
            fault()
            writes.append(counts["writes"] - before)
            before += writes[-1]
            print(f"Fault {number} of {len(faults)}, after {writes[-1]} writes", file=sys.stderr)
        return writes

    def _kill_server(self) -> None:
        server = self._victim(self._site.servers)
        if server.client:
            self._aim([server])
        server.kill()
        server.start()
        self._ledger.count("kills of a server")

    def _kill_worker(self) -> None:
        worker = self._victim(self._site.workers)
        worker.kill()
        # On PostgreSQL half lose their folder, as with their machine, so that leases must run out.
        if self._chance.random() < 0.5 and self._cluster:
            worker.data_dir = self._site.folder / f"lost-{self._chance.getrandbits(32)}"
        worker.start()
        self._ledger.count("kills of a worker")

    def _crash_database(self) -> None:
        self._aim(self._site.servers)
        self._cluster.stop()
        try:
            time.sleep(self._chance.uniform(1, _LONGEST_OUTAGE_SECONDS))
        finally:
            self._cluster.start()
        self._ledger.count("crashes of PostgreSQL")

    def _victim(self, among: list[Process]) -> Process:
        victim = self._chance.choice(among)
        if self._chance.random() >= _SHARE_WHILE_STARTING:
            self._site.await_ready(victim)
        self._ledger.count("kills during a start", not victim.is_ready())
        return victim

    def _aim(self, servers: list[Process]) -> None:
        """Wait for a moment inside a write, or for the one just after its answer."""
        watch = partial(self._site.wait_for, "a write", pause=0.001)
        server, write = watch(lambda: [(s, w) for s in servers for w in s.writes.copy()])[0]
        if self._chance.random() < 0.5:
            time.sleep(self._chance.uniform(0, _LONGEST_AIM_SECONDS))
        else:
            watch(lambda: write not in server.writes)

    def _jobs_succeeded(self) -> int:
        for server in self._site.servers:
            with suppress(ServiceError):
                if server.client:
                    return len(list(server.client.jobs(state="succeeded", kind="train")))
        return 0
