"""The bounded sample of labelled images that training reads, and its raw descriptors."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from reidserve.arrays import Floats, Ints
from reidserve.cues.extractor import Extractor
from reidserve.cues.features import Features, concatenate, select
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.halves import narrow
from reidserve.matching.learning.pairs import sample_images
from reidserve.matching.reduction import Reduction
from reidserve.progress import Progress

MOST_IMAGES = 4000
"""This bounds the time and memory of training, however many labels there are."""

_LONG_DESCRIPTOR = 4096
"""Longer descriptors fill most of training's memory, so they are held in half precision."""

_IMAGES_AT_ONCE = 256


@dataclass(frozen=True)
class Sample:
    """Some images of a data set. Each field has a row for each image."""

    images: Ints
    """Their numbers in the data set, ascending."""
    features: Features
    labels: Labels


def training_images(labels: Labels) -> Ints:
    """The numbers of the images that training reads, ascending."""
    return sample_images(labels, MOST_IMAGES)


def describe(
    dataset: Dataset,
    images: Ints,
    descriptors: Collection[str],
    extractor: Extractor,
    progress: Progress,
) -> Features:
    """The raw descriptors of at least one image. Long ones are written straight into place."""
    long: dict[str, Floats] = {}
    others, start = [], 0
    for batch in extractor.batches((dataset.crops[i] for i in images.tolist()), descriptors):
        others.append(dict(batch))
        for name, rows in batch.items():
            end = start + rows.shape[0]
            if isinstance(rows, np.ndarray) and rows.shape[1] > _LONG_DESCRIPTOR:
                if not start:
                    long[name] = np.empty((len(images), rows.shape[1]), np.float16)
                long[name][start:end] = narrow(others[-1].pop(name))
        start = end
        progress("describing images", end / len(images))
    return {**concatenate(others), **long}


def reduce_rows(reduction: Reduction, features: Features, rows: Ints) -> Floats:
    """Reduce some images to (rows, blocks, components), copying few descriptors at a time."""
    used = {name: features[name] for name in reduction.descriptors}
    parts = np.split(rows, range(_IMAGES_AT_ONCE, len(rows), _IMAGES_AT_ONCE))
    return np.concatenate([reduction.transform(select(used, part)) for part in parts])
