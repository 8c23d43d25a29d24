"""Seeded stacks of 128×48 crops for the descriptors' tests."""

import numpy as np

from reidserve.datasets.synthetic import draw_person


def flat(*colours):
    """One crop of each RGB colour."""
    return np.stack([np.full((128, 48, 3), colour, np.uint8) for colour in colours])


def figures(count):
    return np.stack([draw_person(person, camera=person % 2) for person in range(count)])


def varied():
    """A drawn figure, and noise that reaches every bin."""
    noise = np.random.default_rng(0).integers(0, 256, (1, 128, 48, 3), np.uint8)
    return np.concatenate([figures(1), noise])


def extreme():
    """Black, grey, white, saturated colours, and a checkerboard of the strongest contrast."""
    crops = flat(0, 128, 255, (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 0, 255), 0)
    crops[-1, (np.indices((128, 48)) // 2).sum(axis=0) % 2 == 0] = 255
    return crops
