"""How many labelled people the detector finds, and what detection costs a caller.

    python -m benchmarks.detection SEQUENCE... [--frames 20] [--times]

A sequence is a folder in MOTChallenge's layout, with img1/ and gt/gt.txt. `--times` starts a server
on a temporary data folder, and times calls with the first sequence's first frame.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from reidserve.imaging.decode import Frame
from reidserve.settings import read_settings
from reidserve.video.detection import Detector, overlaps
from tests.machines.processes import Machine

_ROUNDS, _CROP_ROUNDS = 5, 100


def accuracy(detector: Detector, sequence: Path, count: int) -> str:
    """A box is right if it overlaps a label by half. One on an ignored label does not count."""
    labels = np.loadtxt(sequence / "gt/gt.txt", delimiter=",")
    labels[:, 4:6] += labels[:, 2:4]
    files, totals = sorted((sequence / "img1").iterdir()), Counter[str]()
    for at in np.linspace(0, len(files) - 1, count).astype(int):
        frame = np.asarray(Image.open(files[at]).convert("RGB"))
        here = labels[labels[:, 0] == at + 1]
        found = detector(frame)
        fits = overlaps(found, here[:, 2:6].clip(0, frame.shape[1::-1] * 2)) >= 0.5
        rows, columns = linear_sum_assignment(fits, maximize=True)
        counts = here[columns[fits[rows, columns]], 6] == 1
        totals.update(people=int((here[:, 6] == 1).sum()), right=int(counts.sum()))
        totals.update(boxes=len(found) - int((~counts).sum()))
    recall, precision = (100 * totals["right"] / totals[each] for each in ("people", "boxes"))
    return f"| {sequence.name} | {totals['people']} | {recall:.0f}% | {precision:.0f}% |"


def print_times(calls: dict[str, Callable[[], object]], rounds: int) -> None:
    """The calls take turns, so that a change of load touches them alike."""
    seconds = defaultdict(list)
    for _ in range(rounds + 1):
        for name, call in calls.items():
            began = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - began)
    medians = {name: np.median(each[1:]) for name, each in seconds.items()}
    for name, median in medians.items():
        print(f"| {name} | {1000 * median:.1f} | {median / next(iter(medians.values())):.2f} |")


def time_calls(frame: Path) -> None:
    content = frame.read_bytes()
    picture, large = Image.fromarray(Frame(content).overview()), io.BytesIO()
    picture.resize((4000, 3000)).save(large, "JPEG")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reid-detect-")))
        server = Machine(folder / "data", "serve", "--no-worker", log=folder / "log", threads=None)
        stack.callback(server.kill)
        server.await_log("Ready")
        client = stack.enter_context(server.client())
        client.create_gallery("people")
        crop = client.content("people", str(client.upload("people", content, detect=True)[0].id))
        key = client.http.headers["authorization"].removeprefix("Bearer ")
        environment = os.environ | {"REID_API_KEY": key, "REID_URL": str(client.http.base_url)}
        command = [Path(sys.executable).with_name("reid"), "detect", frame]
        print("\n| Call | Median, ms | Ratio to the first of its kind |\n|---|---|---|")
        detections: dict[str, Callable[[], object]] = {
            "Detect by HTTP": lambda: client.http.post("/v1/detect", files={"files": content}),
            "By the client": lambda: client.detect(content),
            "By the command": lambda: subprocess.check_output(command, env=environment),
            "A 12-megapixel photo": lambda: client.detect(large.getvalue()),
            "Four frames in one call": lambda: client.detect([content] * 4),
        }
        print_times(detections, _ROUNDS)
        searches: dict[str, Callable[[], object]] = {
            "Search a crop, `detect=false`": lambda: client.search("people", crop, detect=False),
            "Search a crop": lambda: client.search("people", crop),
        }
        print_times(searches, _CROP_ROUNDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sequences", type=Path, nargs="+")
    parser.add_argument("--frames", type=int, default=20, help="of each sequence, evenly spaced")
    parser.add_argument("--times", action="store_true")
    arguments, settings = parser.parse_args(), read_settings()
    detector = Detector(settings.sources, settings.detector_confidence)
    print("| Sequence | Labelled people | Recall | Precision |\n|---|---|---|---|")
    for sequence in arguments.sequences:
        print(accuracy(detector, sequence, arguments.frames), flush=True)
    if arguments.times:
        time_calls(min((arguments.sequences[0] / "img1").iterdir()))


if __name__ == "__main__":
    main()
