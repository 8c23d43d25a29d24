"""How much faster two workers finish a model switch than one, on a core each.

    python -m benchmarks.workers [--images 2000] [--rounds 3]

It starts PostgreSQL in a temporary folder, a server without a worker, and the workers. The server
and the database are not pinned, so on two cores they take their time from the workers. Each switch
describes every image, and is timed from its request to its end. The workers have switched once
before, so their networks are loaded.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from reidserve.client import Client
from reidserve.matching.builtin import APACHE, BUILTIN, GENERIC
from reidserve.storage.engine.database import Database
from reidserve.storage.tables import descriptors
from tests.api.helpers import enrol
from tests.machines.processes import Machine
from tests.postgres import running_cluster

_WARMING_IMAGES = 96


class Site:
    def __init__(self, folder: Path, url: str, client: Client, database: Database) -> None:
        self._folder, self._url, self._client, self._database = folder, url, client, database
        self._reduction_id = BUILTIN[GENERIC]().reduction_id

    def fill(self, gallery: str, images: int) -> None:
        self._client.create_gallery(gallery)
        self._client.wait(self._client.switch(gallery, APACHE))
        for start in range(0, images, 100):
            enrol(self._client, gallery, range(start, min(images, start + 100)))

    @contextmanager
    def workers(self, cores: Sequence[int]) -> Iterator[None]:
        with ExitStack() as stack:
            started = []
            for core in cores:
                pinned = ("taskset", "--cpu-list", str(core))
                folder = self._folder / f"worker-{core}"
                started.append(Machine(folder, "worker", prefix=pinned, database_url=self._url))
                stack.callback(started[-1].kill)
            for worker in started:
                worker.await_log("is taking jobs")
            yield

    def switch(self, gallery: str) -> float:
        """The seconds that a switch to the default model takes. Then it switches back."""
        client = self._client
        with self._database.writing() as connection:
            connection.execute(descriptors.delete().filter_by(reduction_id=self._reduction_id))
        job = client.wait(client.switch(gallery, GENERIC))
        client.wait(client.switch(gallery, APACHE))
        return (job.finished_at - job.created_at).total_seconds()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("This needs two cores.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(running_cluster(durable=True)).new_database()
        server = Machine(folder / "server", "serve", "--no-worker", database_url=url)
        stack.callback(server.kill)
        client = stack.enter_context(server.client())
        site = Site(folder, url, client, stack.enter_context(closing(Database(url))))
        with site.workers(cores[:1]):
            site.fill("warming", _WARMING_IMAGES)
            site.fill("timed", arguments.images)
        ratios = []
        for _ in range(arguments.rounds):
            seconds = []
            for count in (1, 2):
                with site.workers(cores[:count]):
                    site.switch("warming")
                    seconds.append(site.switch("timed"))
            ratios.append(seconds[0] / seconds[1])
            print(f"one worker {seconds[0]:.1f} s, two {seconds[1]:.1f} s: {ratios[-1]:.2f}")
    print(f"{arguments.images:,} images, median ratio {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
