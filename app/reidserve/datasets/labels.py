"""What is known about each image of a set."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from reidserve.arrays import Doubles, Ints

UNKNOWN = -1


@dataclass(frozen=True)
class Labels:
    """Label arrays, each (images,). Ids are arbitrary, and `UNKNOWN` or NaN is a missing value."""

    person: Ints
    camera: Ints
    track: Ints
    seconds: Doubles
    """The capture time, in seconds."""

    @classmethod
    def of(cls, person: ArrayLike, camera: ArrayLike = UNKNOWN) -> Self:
        """Labels without tracks or times."""
        people = np.asarray(person, np.int64)
        cameras = np.broadcast_to(np.asarray(camera, np.int64), people.shape)
        return cls(people, cameras, np.full_like(people, UNKNOWN), np.full(people.shape, np.nan))

    def __len__(self) -> int:
        return len(self.person)

    def select(self, images: Ints) -> Self:
        """The labels of some of the images."""
        return type(self)(
            self.person[images], self.camera[images], self.track[images], self.seconds[images]
        )

    def by_person(self) -> list[Ints]:
        """Each known person's image numbers, people in ascending order."""
        order = np.argsort(self.person, kind="stable")
        order = order[self.person[order] != UNKNOWN]
        starts = np.unique(self.person[order], return_index=True)[1]
        return np.split(order, starts)[1:]
