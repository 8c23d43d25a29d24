"""Time GOG against its batched-NumPy twin, and every hand-crafted cue, on one thread.

    python -m benchmarks.gog [DATA_SET] [--images 32] [--rounds 5]

Run it from the repository's root, where the twin lies in tests/. Times are process CPU time, so
other work on the machine disturbs them little. The exit status is 1 if GOG misses its target.
"""

import argparse
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from reidserve.arrays import Pixels
from reidserve.cues.handcrafted.colour_histograms import joint_histograms, marginal_histograms
from reidserve.cues.handcrafted.elf16 import elf16
from reidserve.cues.handcrafted.gog import gog
from reidserve.cues.handcrafted.hog import hog
from reidserve.cues.handcrafted.lomo import lomo
from reidserve.cues.handcrafted.scncd import region_descriptors, scncd
from reidserve.cues.handcrafted.siltp import siltp
from reidserve.datasets.reading import open_dataset
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging import colour
from reidserve.imaging.geometry import stack
from reidserve.nets.ddn import foreground, load_ddn
from tests.oracles import gog as twin

TARGET = 5.0
KERNEL, TWIN = "GOG", "GOG's NumPy twin"

Work = Callable[[], object]


def load_images(path: Path | None, count: int) -> Pixels:
    """Crops spread evenly over a data set, or drawn figures without one."""
    if path is None:
        return stack([draw_person(person, person % 2) for person in range(count)])
    with open_dataset(path) as dataset:
        return stack(dataset.crops[:: max(1, len(dataset.crops) // count)][:count])


def cues(images: Pixels) -> dict[str, Work]:
    net = load_ddn()
    masks = foreground(net, images)
    spaces = (colour.hsv, colour.lab)
    return {
        "HSV and LAB, joint": lambda: [joint_histograms(space(images)) for space in spaces],
        "HSV and LAB, marginal": lambda: [marginal_histograms(space(images)) for space in spaces],
        "HOG": lambda: hog(images),
        "SILTP": lambda: siltp(images),
        "SCNCD, one weighting": lambda: region_descriptors(scncd(images, masks)),
        "DDN": lambda: foreground(net, images),
        "LOMO": lambda: lomo(images),
        "ELF16": lambda: elf16(list(images)),
        KERNEL: lambda: gog(images),
        TWIN: lambda: twin.gog(images),
    }


def median_seconds(works: Mapping[str, Work], rounds: int) -> dict[str, float]:
    """Take turns, so that a change in load falls on all alike. A first round only warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(1 + rounds):
        for name, work in works.items():
            start = time.process_time()
            work()
            seconds[name].append(time.process_time() - start)
    return {name: float(np.median(times[1:])) for name, times in seconds.items()}


def largest_error(images: Pixels) -> float:
    """The largest distance between the kernel's and the twin's vectors, relative to length."""
    found = gog(images)
    return max(
        float((np.linalg.norm(found[space] - rows, axis=1) / np.linalg.norm(rows, axis=1)).max())
        for space, rows in twin.gog(images).items()
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_set", type=Path, nargs="?", help="a folder or zip of crops")
    parser.add_argument("--images", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if min(arguments.images, arguments.rounds) < 1:
        parser.error("--images and --rounds must be at least 1")
    cv2.setNumThreads(1)
    torch.set_num_threads(1)

    images = load_images(arguments.data_set, arguments.images)
    with threadpool_limits(1):
        seconds = median_seconds(cues(images), arguments.rounds)
        error = largest_error(images)
    print(f"CPU ms an image, on {len(images)} crops from {arguments.data_set or 'drawn figures'}")
    for name, value in seconds.items():
        print(f"{name:<24}{1000 * value / len(images):8.2f}")
    ratio = seconds[TWIN] / seconds[KERNEL]
    print(f"GOG is {ratio:.1f} times as fast as its twin (target {TARGET:.0f}).")
    print(f"Its largest relative error is {error:.1e}.")
    return int(ratio < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
