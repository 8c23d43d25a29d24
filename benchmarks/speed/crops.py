"""The real crops that every contender is sent."""

import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from reidserve.arrays import Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.reading import open_dataset
from reidserve.evaluation.protocol import random_split
from reidserve.matching.learning.pairs import find_pairs, sample_images


@dataclass(frozen=True)
class Crop:
    jpeg: bytes
    identity: str
    camera: str


@dataclass(frozen=True)
class Crops:
    training: list[Crop]
    gallery: list[Crop]
    probes: list[Crop]


def read_crops(path: Path, most: int) -> Crops:
    """The first single-shot split of at most so many of a data set's images."""
    with open_dataset(path) as dataset:
        chosen = sample_images(dataset.labels, most)
        pixels, labels = [dataset.crops[n] for n in chosen], dataset.labels.select(chosen)
    thumbnails = Extractor(Sources()).extract(pixels, len(pixels), {"thumbnail"})["thumbnail"]
    split = random_split(labels, find_pairs(labels, thumbnails), 0)

    def crop(image: int) -> Crop:
        file = io.BytesIO()
        Image.fromarray(pixels[image]).save(file, "JPEG", quality=95)
        return Crop(file.getvalue(), str(labels.person[image]), str(labels.camera[image]))

    def crops(images: Ints) -> list[Crop]:
        return [crop(image) for image in images.tolist()]

    return Crops(crops(split.train), crops(split.gallery), crops(split.probes))
