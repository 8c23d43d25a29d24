"""Clothing Co-Parsing's street photos, made to look like surveillance crops."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from reidserve.arrays import Bools, Pixels
from reidserve.imaging.augmentation import recolour
from reidserve.imaging.geometry import HEIGHT, WIDTH, resize
from reidserve.nets.ddn import PARTS

LABELS_OF_PART = {
    "background": "null",
    "hair": "hair hat",
    "skin": "skin bracelet earrings glasses gloves ring sunglasses watch",
    "lower clothes": "belt jeans leggings panties pants shorts skirt socks stockings tights",
    "shoes": "boots clogs flats heels loafers pumps sandals shoes sneakers wedges",
    "bag": "accessories bag purse wallet",
}
"""Every other label, dresses and coats included, is upper clothes."""

VALIDATION_PHOTOS, TEST_PHOTOS = 64, 140


class Photo(NamedTuple):
    pixels: Pixels
    parts: Pixels
    """Each pixel's index in `PARTS`."""
    body: Sequence[int]
    """Left, top, width and height of the person without their bag."""


class Split(NamedTuple):
    train: list[Photo]
    validation: list[Photo]
    test: list[Photo]


class Sample(NamedTuple):
    """One 128×48 crop, or a stack of them."""

    seen: Pixels
    unoccluded: Pixels
    hidden: Bools
    parts: Pixels


def read_split(path: Path) -> Split:
    """Read CCP/photos/*.jpg, CCP/labels/*.png and CCP/label_names.txt, in one fixed split."""
    part_of = {label: part for part, labels in LABELS_OF_PART.items() for label in labels.split()}
    photos = []
    with zipfile.ZipFile(path) as archive:

        def decode(name: str, flag: int) -> Pixels:
            return np.asarray(cv2.imdecode(np.frombuffer(archive.read(name), np.uint8), flag))

        labels = archive.read("CCP/label_names.txt").decode().split()
        table = np.array([PARTS.index(part_of.get(x, "upper clothes")) for x in labels], np.uint8)
        for stem in sorted(Path(x).stem for x in archive.namelist() if x.endswith(".jpg")):
            pixels = decode(f"CCP/photos/{stem}.jpg", cv2.IMREAD_COLOR)[..., ::-1].copy()
            parts = table[decode(f"CCP/labels/{stem}.png", cv2.IMREAD_GRAYSCALE)]
            body = (parts > 0) & (parts != PARTS.index("bag"))
            photos.append(Photo(pixels, parts, cv2.boundingRect(body.view(np.uint8))))
    shuffled = [photos[index] for index in np.random.default_rng(0).permutation(len(photos))]
    held_out = VALIDATION_PHOTOS + TEST_PHOTOS
    return Split(shuffled[held_out:], shuffled[TEST_PHOTOS:held_out], shuffled[:TEST_PHOTOS])


def frame(photo: Photo, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """The pixels and parts in a box such as a detector gives: loose or tight, and off centre."""
    left, top, width, height = photo.body
    box_height = height * rng.uniform(0.94, 1.16)
    box_width = box_height * rng.uniform(0.25, 0.46) * rng.choice([-1, 1])
    lean = rng.normal(0, 0.03)
    linear = np.array([[1, lean], [0, 1]]) * (box_width / WIDTH, box_height / HEIGHT)
    shift = rng.normal(0, (0.07, 0.02)) * (box_width, box_height)
    offset = shift + np.array([left + width / 2, top + height / 2])
    matrix = np.column_stack([linear, offset - linear @ (WIDTH / 2, HEIGHT / 2)])

    def warp(image: Pixels, interpolation: int) -> Pixels:
        flags, border = interpolation | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        return np.asarray(cv2.warpAffine(image, matrix, (WIDTH, HEIGHT), None, flags, border))

    return warp(photo.pixels, cv2.INTER_LINEAR), warp(photo.parts, cv2.INTER_NEAREST)


def scenery(photos: Sequence[Photo], rng: np.random.Generator) -> Pixels:
    """A crop of what lies beside the person in a random photo."""
    photo = photos[int(rng.integers(len(photos)))]
    left, _, width, _ = photo.body
    sides = (photo.pixels[:, :left], photo.pixels[:, left + width :])
    side = max(sides, key=lambda pixels: pixels.shape[1])
    height = rng.integers(HEIGHT * 3 // 4, len(side))
    top = rng.integers(len(side) - height)
    return resize(side[top : top + height])


def occluder(rng: np.random.Generator) -> Bools:
    """A box or an ellipse that reaches in from below or from one side."""
    height, width = rng.uniform((0.15, 0.35), (0.4, 1.2)) * (HEIGHT, WIDTH)
    if rng.random() < 0.5:
        y, x = HEIGHT - 0.4 * height, rng.uniform(0.2, 0.8) * WIDTH
    else:
        y, x = rng.uniform(0.4, 0.9) * HEIGHT, WIDTH / 2 + rng.choice([-1, 1]) * 0.3 * WIDTH
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    power = rng.choice([2, 16])
    return np.asarray((2 * (rows - y) / height) ** power + (2 * (columns - x) / width) ** power < 1)


def degrade(crops: Sequence[Pixels], rng: np.random.Generator) -> list[Pixels]:
    """Give crops the same low resolution, sensor noise and JPEG artefacts."""
    scale = rng.uniform(0.45, 1.0)
    size = (round(WIDTH * scale), round(HEIGHT * scale))
    noise = rng.standard_normal((size[1], size[0], 1), np.float32) * rng.uniform(0, 4)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))]
    degraded = []
    for crop in crops:
        small = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
        _, encoded = cv2.imencode(".jpg", np.clip(small + noise, 0, 255).astype(np.uint8), quality)
        degraded.append(resize(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))))
    return degraded


def sample(
    photo: Photo, others: Sequence[Photo], rng: np.random.Generator, *, moved: bool, occluded: bool
) -> Sample:
    """One random view of a photo, with any new background and occluder cut from `others`.

    The photographers blurred their backgrounds and lit their subjects. A `moved` person is lit
    anew and stands before other scenery, so that the net cannot lean on either.
    """
    crop, parts = frame(photo, rng)
    if moved:
        person = cv2.GaussianBlur((parts > 0).astype(np.float32), (3, 3), 0.6)
        lit = cv2.convertScaleAbs(crop, alpha=rng.uniform(0.45, 1.1))
        crop = np.asarray(cv2.blendLinear(lit, scenery(others, rng), person, 1 - person))
    hidden = occluder(rng) if occluded else np.zeros((HEIGHT, WIDTH), bool)
    views = [np.where(hidden[..., None], scenery(others, rng), crop), crop] if occluded else [crop]
    degraded = degrade(np.split(recolour(np.vstack(views), rng), len(views)), rng)
    return Sample(degraded[0], degraded[-1], hidden, parts)


def collate(samples: Sequence[Sample]) -> Sample:
    return Sample(*map(np.stack, zip(*samples, strict=True)))
