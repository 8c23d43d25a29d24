"""Market-1501's training set, less some people whom no shipped model sees."""

from pathlib import Path

import numpy as np

from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.imaging.decode import decode


def read_training_set(folder: Path) -> tuple[Dataset, Dataset]:
    """The images of `bounding_box_train` to train on, and those of every tenth person."""
    paths = np.array(sorted(folder.glob("*.jpg")))
    people = np.unique([path.name[:4] for path in paths], return_inverse=True)[1]
    labels = Labels.of(people, [int(path.name[6]) for path in paths])
    trained, held_out = (
        Dataset(
            "Market-1501", [decode(path.read_bytes()) for path in paths[own]], labels.select(own)
        )
        for own in (np.flatnonzero(people % 10 != 9), np.flatnonzero(people % 10 == 9))
    )
    return trained, held_out
