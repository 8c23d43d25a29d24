"""Small data sets of drawn figures."""

import itertools

import numpy as np

from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.datasets.synthetic import draw_person
from reidserve.matching.presets import apart, blocks_of


def drawn_dataset(people, cameras=2, shots=1):
    """`people` is a count or the people's numbers."""
    people = range(people) if isinstance(people, int) else people
    keys = list(itertools.product(people, range(cameras), range(shots)))
    person, camera, _ = np.array(keys).T
    return Dataset("drawn", [draw_person(*key) for key in keys], Labels.of(person, camera))


def quick_preset(**changes):
    """All the stages, on cheap cues."""
    rows = {cue: blocks_of("GL", cue) for cue in ("C1", "C2", "C4")}
    settings = {"dcia_weights": (0.3,), "validation_share": 0.5} | changes
    return apart("quick", rows, **settings)
