"""How often each warning is given: for ordinary crops, for spoiled ones, and for no one person.

Only the training half of each data set's split 0 is read.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from reidserve.arrays import Pixels
from reidserve.datasets.reading import open_dataset
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.geometry import resize
from reidserve.imaging.quality import assess

rng = np.random.default_rng(0)

OBJECTS = "aero1 aloeL apple baboon blox board building butterfly fruits home orange stuff"
"""OpenCV's sample photos that show no person."""


def levels(values: np.ndarray) -> Pixels:
    return values.clip(0, 255).astype(np.uint8)


SPOILERS: dict[str, Callable[[Pixels], Pixels]] = {
    "Grey": lambda crop: levels(crop.mean(axis=2, keepdims=True).repeat(3, axis=2)),
    "Sepia": lambda crop: levels(crop.mean(axis=2, keepdims=True) * (1.1, 0.9, 0.7)),
    "Orange light": lambda crop: levels(crop * (1, 0.7, 0.35)),
    "A quarter as bright": lambda crop: crop // 4,
    "Three times as bright": lambda crop: levels(crop * 3.0),
    "A fifth of the contrast": lambda crop: crop // 5 + 100,
    "Blurred by 2 pixels": lambda crop: cv2.GaussianBlur(crop, (0, 0), 2),
    "Blurred by 4 pixels": lambda crop: cv2.GaussianBlur(crop, (0, 0), 4),
    "Noise of 20 levels": lambda crop: levels(crop + rng.normal(0, 20, crop.shape)),
    "32×12": lambda crop: resize(crop, 32, 12),
    "16×8": lambda crop: resize(crop, 16, 8),
    "16×8, enlarged again": lambda crop: resize(resize(crop, 16, 8)),
    "Box 1.4 times too large": lambda crop: np.pad(crop, ((26, 26), (10, 10), (0, 0)), "edge"),
    "Stretched to a square": lambda crop: resize(crop, 224, 224),
    "Stretched to a large square": lambda crop: resize(crop, 288, 288),
    "Padded to a square": lambda crop: np.pad(crop, ((0, 0), (40, 40), (0, 0))),
    "Top two thirds": lambda crop: crop[:85],
}


def training_half(path: Path) -> list[Pixels]:
    with open_dataset(path) as dataset:
        people = np.random.default_rng(0).permutation(np.unique(dataset.labels.person))
        training = np.isin(dataset.labels.person, people[: len(people) // 2])
        return [dataset.crops[image] for image in np.flatnonzero(training)]


def random_box(picture: Pixels, tallest: int) -> tuple[int, int, int, int]:
    """Left, top, width and height, in a person's proportions."""
    height = int(rng.integers(60, tallest))
    width = height * 3 // 8
    top, left = rng.integers((picture.shape[0] - height, picture.shape[1] - width))
    return left, top, width, height


def cut(picture: Pixels, box: Sequence[int]) -> Pixels:
    left, top, width, height = box
    return picture[top : top + height, left : left + width].copy()


def from_samples(folder: Path, labels: Path) -> Iterator[tuple[str, Pixels]]:
    """Frames and empty ground of PETS09-S2L1, and parts of the photos of objects."""
    people = np.loadtxt(labels, delimiter=",")
    video = cv2.VideoCapture(str(folder / "vtest.avi"))
    for number in range(1, int(people[:, 0].max()), 16):
        video.set(cv2.CAP_PROP_POS_FRAMES, number - 1)
        frame = video.read()[1][..., ::-1].copy()
        yield "Whole frames", frame
        for width in (324, 432, 576):
            left = rng.integers(frame.shape[1] - width)
            yield "Portrait and square frames", frame[:, left : left + width]
        taken = people[people[:, 0] == number, 2:6].round().astype(int).tolist()
        for box in (random_box(frame, 160) for _ in range(12)):
            if not any(cv2.rectangleIntersectionArea(box, person) for person in taken):
                yield "Empty background", cut(frame, box)
    for name in OBJECTS.split():
        photo = cv2.imread(str(folder / f"{name}.jpg"))[..., ::-1]
        for _ in range(40):
            yield "Parts of objects", cut(photo, random_box(photo, min(photo.shape[:2])))


def others(people: Sequence[Pixels]) -> Iterator[tuple[str, Pixels]]:
    for _ in range(200):
        shape = (*rng.choice([(128, 48), (256, 128), (64, 64)]), 3)
        yield "Flat", np.full(shape, rng.integers(256, size=3), np.uint8)
        yield "Noise", levels(rng.normal(rng.uniform(0, 255), 100 ** rng.random(), shape))
        for count in (2, 3):
            chosen = rng.integers(len(people), size=count)
            yield f"{count} people side by side", np.hstack([people[at] for at in chosen])


def cases(arguments: argparse.Namespace) -> dict[str, list[Pixels]]:
    crops = {path.stem: training_half(path) for path in arguments.data_sets}
    people = [
        resize(each[at]) for each in crops.values() for at in rng.permutation(len(each))[:200]
    ]
    crops["Drawn figures"] = [draw_person(person, person % 6) for person in range(600)]
    crops |= {name: list(map(spoil, people)) for name, spoil in SPOILERS.items()}
    rest = defaultdict(list)
    for name, crop in (*others(people), *from_samples(arguments.samples, arguments.boxes)):
        rest[name].append(crop)
    return crops | rest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_sets", type=Path, nargs="+", help="what `reid evaluate` reads")
    parser.add_argument("--samples", type=Path, required=True, help="OpenCV's examples/data")
    parser.add_argument("--boxes", type=Path, required=True, help="PETS09-S2L1's MOT labels")
    cv2.setNumThreads(1)
    assess(draw_person(0, 0))  # Loads the kernels and the weights.
    print("| Crops | Count | `not_a_person` | Any warning | Commonest other | CPU ms |")
    print("|---|---|---|---|---|---|")
    for name, crops in cases(parser.parse_args()).items():
        start = time.thread_time()
        notices = [assess(crop) for crop in crops]
        milliseconds = 1000 * (time.thread_time() - start) / len(crops)
        counts = Counter(notice.code for some in notices for notice in some)
        refused, warned = counts.pop("not_a_person", 0), sum(map(bool, notices))
        other = "".join(f"`{code}` {n / len(crops):.1%}" for code, n in counts.most_common(1))
        shares = f"{refused / len(crops):.1%} | {warned / len(crops):.1%}"
        print(f"| {name} | {len(crops):,} | {shares} | {other} | {milliseconds:.2f} |")


if __name__ == "__main__":
    main()
