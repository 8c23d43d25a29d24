"""Reduced vectors of made-up people, for tests of the numerical code."""

import numpy as np

from reidserve.matching.reduction import unit


def two_views(people, blocks=3, dimension=8, seed=0):
    """Two views of each person. Half of each block tells who it is; the rest is louder noise."""
    rng = np.random.default_rng(seed)
    telling = np.arange(dimension) < dimension // 2
    identity = rng.standard_normal((people, blocks, dimension)) * telling
    noise = rng.standard_normal((2, people, blocks, dimension)) * np.where(telling, 0.3, 1.5)
    left, right = unit((identity + noise).astype(np.float32))
    return left, right


def rank1(scores):
    return np.mean(scores.argmax(axis=1) == np.arange(len(scores)))


def turning_people(people, views, seed=0):
    """Vectors (people × views, 1, 64) and whom they show. A view is most like the one before."""
    rng = np.random.default_rng(seed)
    steps = rng.standard_normal((views, people, 1, 64))
    for view in range(1, views):
        steps[view] = 0.75 * steps[view - 1] + 0.66 * steps[view]
    return unit(steps.swapaxes(0, 1).reshape(-1, 1, 64)), np.arange(people).repeat(views)
