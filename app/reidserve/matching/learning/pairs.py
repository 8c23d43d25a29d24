"""Which images to learn from, and which of them make an honest pair.

A camera gives bursts of nearly identical frames, and matching those proves nothing. So pairs cross
cameras where they can, else tracks, else a gap in time, and near-duplicates never make one.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from reidserve.arrays import Bools, Floats, Ints
from reidserve.datasets.labels import UNKNOWN, Labels

TIME_GAP_SECONDS = 60
MOST_IMAGES_A_PERSON = 16


class Separation(IntEnum):
    """What is known to lie between the two images of a pair, the strongest first."""

    CAMERAS = 0
    TRACKS = 1
    TIME = 2
    NONE = 3


@dataclass(frozen=True)
class Pairs:
    """Pairs of image numbers that show one person. Everyone's first pair comes first."""

    left: Ints
    right: Ints
    person: Ints
    separation: Ints

    def __len__(self) -> int:
        return len(self.person)

    def select(self, which: Ints | Bools) -> Self:
        return type(self)(
            self.left[which], self.right[which], self.person[which], self.separation[which]
        )

    def one_each(self) -> Self:
        """Each person's first pair, people in ascending order."""
        return self.select(np.unique(self.person, return_index=True)[1])

    def preferring(self, images: Ints) -> Self:
        """The pairs again in turns, with those that lie within `images` as early as may be."""
        outside = ~(np.isin(self.left, images) & np.isin(self.right, images))
        return self.select(np.argsort(outside, kind="stable")).in_turns()

    def in_turns(self) -> Self:
        """Everyone's first pair, then everyone's second, and so on."""
        return self.select(np.argsort(_turn(self.person), kind="stable"))

    def avoid(self, images: Ints) -> Bools:
        """Which pairs hold none of these images."""
        return ~(np.isin(self.left, images) | np.isin(self.right, images))


def _turn(groups: Ints) -> Ints:
    """For each entry, how many earlier ones belong to its group."""
    order = np.argsort(groups, kind="stable")
    turns = np.empty(len(groups), np.int64)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns


def sample_images(labels: Labels, most: int) -> Ints:
    """At most `most` images, spread evenly over people and then over their cameras and tracks."""
    rng = np.random.default_rng(0)
    people = [images for images in labels.by_person() if len(images) > 1]
    people = [people[i] for i in rng.permutation(len(people))]
    people.sort(key=lambda images: len(np.unique(labels.camera[images])) == 1)
    people = people[: most // 2]
    quota = min(MOST_IMAGES_A_PERSON, most // max(1, len(people)))
    chosen = [np.empty(0, np.int64)]
    for images in people:
        mixed = rng.permutation(images)
        mixed = mixed[np.argsort(_turn(labels.track[mixed]), kind="stable")]
        chosen.append(mixed[np.argsort(_turn(labels.camera[mixed]), kind="stable")][:quota])
    return np.sort(np.concatenate(chosen))


def near_duplicates(first: Floats, second: Floats) -> Bools:
    """Whether thumbnails differ by little against their own contrast, row by row."""
    contrast = (first.std(axis=-1) + second.std(axis=-1)) / 2
    return np.asarray(np.sqrt(np.square(first - second).mean(axis=-1)) <= 0.2 * contrast + 1)


def separations(labels: Labels, left: Ints, right: Ints) -> Ints:
    """The strongest `Separation` between each left and right image."""

    def differ(values: Ints) -> Bools:
        known = (values[left] != UNKNOWN) & (values[right] != UNKNOWN)
        return np.asarray(known & (values[left] != values[right]))

    one_track = (labels.track[left] != UNKNOWN) & (labels.track[left] == labels.track[right])
    later = np.abs(labels.seconds[left] - labels.seconds[right]) >= TIME_GAP_SECONDS
    return np.select(
        [differ(labels.camera), differ(labels.track), later & ~one_track],
        [Separation.CAMERAS, Separation.TRACKS, Separation.TIME],
        Separation.NONE,
    )


def find_pairs(labels: Labels, thumbnails: Floats) -> Pairs:
    """Every person's pairs of the strongest separation that they have, taking turns."""
    rng = np.random.default_rng(0)
    found = [np.empty((3, 0), np.int64)]
    for own in labels.by_person():
        images = own[np.argsort(labels.camera[own], kind="stable")]
        left, right = images[np.array(np.triu_indices(len(images), 1))]
        distinct = ~near_duplicates(thumbnails[left], thumbnails[right])
        pairs = np.stack([left, right, separations(labels, left, right)])[:, distinct]
        strongest = pairs[2] == pairs[2].min(initial=Separation.NONE)
        found.append(rng.permutation(pairs[:, strongest], axis=1))
    left, right, separation = np.concatenate(found, axis=1)
    return Pairs(left, right, labels.person[left], separation).in_turns()
