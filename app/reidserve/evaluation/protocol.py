"""Who trains, who probes and who is in the gallery."""

from dataclasses import dataclass

import numpy as np

from reidserve.arrays import Ints
from reidserve.datasets.labels import Labels
from reidserve.errors import TooFewLabelsError
from reidserve.matching.learning.pairs import Pairs, Separation
from reidserve.matching.learning.training import FEWEST_PEOPLE


@dataclass(frozen=True)
class Split:
    """Image numbers. Probe i shows the same person as gallery image i."""

    train: Ints
    probes: Ints
    gallery: Ints
    separation: Separation


def random_split(labels: Labels, pairs: Pairs, seed: int) -> Split:
    """The single-shot protocol of paper 4.1.

    The sorted people are permuted by `numpy.random.default_rng(seed)`, and the first half trains
    with all its images. The same generator then draws one pair of each other person. Its image
    from the lower camera is the probe. Where most pairs are strongly separated, weaker ones are
    left out rather than let raise the figures.
    """
    rng = np.random.default_rng(seed)
    people = rng.permutation(np.unique(pairs.person))
    if len(people) < 2 * FEWEST_PEOPLE:
        raise TooFewLabelsError(
            f"Evaluation needs at least {2 * FEWEST_PEOPLE} people who each have two images that "
            f"are not near-duplicates, and found {len(people)}. Label more people."
        )
    training = people[: len(people) // 2]
    tested = pairs.select(~np.isin(pairs.person, training))
    drawn = tested.select(rng.permutation(len(tested))).one_each()
    separation = Separation(np.sort(drawn.separation)[len(drawn) // 2])
    drawn = drawn.select(drawn.separation <= separation)
    return Split(
        np.flatnonzero(np.isin(labels.person, training)), drawn.left, drawn.right, separation
    )
