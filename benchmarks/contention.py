"""What bulk work costs a lone search, and what lone searches cost bulk work.

    python -m benchmarks.contention [--seconds 30] [--pause 0.1]

One client searches, or verifies, with a pause after each answer. It does so on a server at rest,
beside two clients that send batches of 500 probes, and beside four that upload without a pause.
The images are drawn figures, and the gallery that is uploaded to is the one that is searched.
"""

import argparse
import io
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from benchmarks.speed.calls import GALLERY, call, enrol, form, lasting, milliseconds, send
from benchmarks.speed.crops import Crop
from benchmarks.speed.servers import serving
from reidserve.datasets.synthetic import draw_person

_SERVE = ["-c", "from reidserve.cli.main import main; main()", "serve", "--no-worker"]


def drawn(person: int) -> Crop:
    file = io.BytesIO()
    Image.fromarray(draw_person(person, 0)).save(file, "JPEG", quality=95)
    return Crop(file.getvalue(), str(person), "0")


@contextmanager
def repeated(http: httpx.Client, request: httpx.Request, clients: int) -> Iterator[list[float]]:
    """Clients send a request over and over while the block runs. The list gets each one's rate."""
    stopped, rates = threading.Event(), []

    def repeat() -> float:
        start, count = time.perf_counter(), 0
        while not (count and stopped.is_set()):
            count += len(send(http, request)["items"])
        return count / (time.perf_counter() - start)

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(repeat) for _ in range(clients)]
        try:
            yield rates
        finally:
            stopped.set()
        rates += [each.result() for each in running]


def latencies(
    http: httpx.Client, lone: Sequence[httpx.Request], seconds: float, pause: float
) -> np.ndarray:
    """The median and the 95th percentile in milliseconds, (requests, 2). They are sent in turn."""
    go_on, rounds = lasting(seconds), []
    while go_on():
        rounds.append(milliseconds(http, lone, lambda: time.sleep(pause) or True))
    return np.percentile(rounds, [50, 95], axis=0).T


def row(name: str, times: np.ndarray, at_rest: np.ndarray, throughput: str = "") -> str:
    cells = [
        f"{median:.0f} ({median / rested:.1f}×) | {slow:.0f}"
        for (median, slow), (rested, _) in zip(times, at_rest, strict=True)
    ]
    return f"| {name} | {' | '.join(cells)} | {throughput} |"


def measure(http: httpx.Client, seconds: float, pause: float, probes: int) -> None:
    crops = [drawn(person) for person in range(probes)]
    call(http, "PUT", GALLERY)
    enrol(http, GALLERY, crops)
    lone = [form(http, f"{GALLERY}/search", crops[:1]), form(http, "/v1/verify", crops[:2])]
    loads = {
        f"Two batches of {probes}": (form(http, f"{GALLERY}/search/batch", crops), 2),
        "Four uploaders": (form(http, f"{GALLERY}/images", crops[:64]), 4),
    }
    at_rest = latencies(http, lone, seconds / 2, pause)
    print("| Beside | Search, ms | 95th | Verify, ms | 95th | Bulk images a second |")
    print("|---|---|---|---|---|---|")
    print(row("Nothing", at_rest, at_rest), flush=True)
    for name, (request, clients) in loads.items():
        with repeated(http, request, clients) as alone:
            time.sleep(seconds / 2)
        with repeated(http, request, clients) as beside:
            times = latencies(http, lone, seconds, pause)
        throughput = f"{sum(beside):.0f} ({sum(beside) / sum(alone):.0%} of {sum(alone):.0f} alone)"
        print(row(name, times, at_rest, throughput), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=30, help="beside each kind of bulk work")
    parser.add_argument("--pause", type=float, default=0.1, help="seconds after each lone answer")
    parser.add_argument("--probes", type=int, default=500, help="in a batch, and in the gallery")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        variables = {"REID_DATA_DIR": f"{folder}/data"}
        with serving(_SERVE, Path(folder, "log"), variables) as server:
            measure(server.http, arguments.seconds, arguments.pause, arguments.probes)


if __name__ == "__main__":
    main()
