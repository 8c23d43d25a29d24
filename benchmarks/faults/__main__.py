"""Kill servers and workers and crash PostgreSQL while nine clients work, then check the outcome.

    python -m benchmarks.faults postgresql|sqlite [--kills 50] [--restarts 3] [--seed 0]

It starts all that it touches, in a temporary folder. The seed fixes the order of the faults and
the clients' choices, and the scheduler decides how they interleave. It exits with 1 on a violation.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random

from benchmarks.faults import audit
from benchmarks.faults.clients import GALLERIES, LARGE, PRESET, RETRAINED, User, unfinished
from benchmarks.faults.ledger import Ledger
from benchmarks.faults.site import Site, StuckError, running_site
from benchmarks.faults.strikes import Striker
from benchmarks.faults.videos import VideoUser
from reidserve.storage.index.index_file import MIN_IMAGES
from tests.postgres import Cluster, running_cluster

_CLIENTS = 8
_FIRST_UPLOAD = 12
_LARGEST_UPLOAD = 64


def fill(site: Site, users: list[User], large: int) -> None:
    """Put both galleries on the cheap preset before most of their images arrive."""
    client = site.servers[0].client
    for gallery in GALLERIES:
        client.create_gallery(gallery)
    for user in users:
        user.upload(RETRAINED, _FIRST_UPLOAD)
    client.wait(client.train(RETRAINED, PRESET, GALLERIES, force=True), timeout=300)
    for number, start in enumerate(range(0, large, _LARGEST_UPLOAD)):
        users[number % _CLIENTS].upload(LARGE, min(_LARGEST_UPLOAD, large - start))


def run(site: Site, cluster: Cluster | None, ledger: Ledger, arguments: argparse.Namespace) -> None:
    users = [User(number, arguments.seed, site, ledger) for number in range(_CLIENTS)]
    fill(site, users, arguments.images)
    videos = VideoUser(User(_CLIENTS, arguments.seed, site, ledger), ledger, site.folder)
    ledger.counts.clear()
    striker, stopped = Striker(site, cluster, ledger, Random(arguments.seed)), threading.Event()
    start = time.monotonic()
    with ThreadPoolExecutor(_CLIENTS + 1) as pool:
        working = [pool.submit(user.work, stopped) for user in (*users, videos)]
        try:
            writes = striker.strike(arguments.kills, arguments.restarts if cluster else 0)
        finally:
            stopped.set()
        site.wait_for("the clients", lambda: all(each.done() for each in working))
    for each in working:
        each.result()
    ledger.count("seconds of faults", round(time.monotonic() - start))
    ledger.count("writes between two faults, fewest", min(writes))
    ledger.count("writes between two faults, median", round(statistics.median(writes)))

    site.await_ready(*site.processes)
    client = site.servers[0].client
    site.wait_for("the jobs to end", lambda: not unfinished(client), pause=1)
    audit.check_jobs(client, ledger)
    audit.check_files(client, ledger)
    videos.check(client)
    for server in site.servers:
        audit.check_searches(server.client, ledger)
    ledger.count("jobs and chunks that lost their worker", site.count_logged("has lost its worker"))
    ledger.count("starts that found the database away", site.exits[True])
    ledger.require(not site.exits[False], f"{site.exits[False]} processes ended by themselves.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database", choices=["postgresql", "sqlite"])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--restarts", type=int, default=3, help="of PostgreSQL")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--images", type=int, default=MIN_IMAGES + 104, help="in the large gallery at the start"
    )
    parser.add_argument("--logs", type=Path, help="a folder to keep the processes' logs in")
    arguments = parser.parse_args()
    ledger = Ledger()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reid-faults-")))
        cluster = None
        if arguments.database == "postgresql":
            cluster = stack.enter_context(running_cluster(durable=True))
        try:
            with running_site(folder, cluster and cluster.new_database()) as site:
                run(site, cluster, ledger, arguments)
        except StuckError as error:
            ledger.violations.append(str(error))
        finally:
            for log in folder.glob("*.log") if arguments.logs else ():
                arguments.logs.mkdir(parents=True, exist_ok=True)
                shutil.copy(log, arguments.logs)
    for what, count in sorted(ledger.counts.items()):
        print(f"{count:>7,} {what}")
    print(f"{len(ledger.violations):>7,} violations", *ledger.violations[:50], sep="\n")
    sys.exit(bool(ledger.violations))


if __name__ == "__main__":
    main()
