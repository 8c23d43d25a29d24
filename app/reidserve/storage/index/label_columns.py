"""The labels that filtering, grouping and counting need, as one array each."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numba
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Bools, Ints
from reidserve.datasets.records import tidy
from reidserve.storage.index.growing_array import GrowingArray
from reidserve.storage.index.selection import Entry, Filters, GroupBy, Population

Label = GroupBy | Literal["person"]
"""What rows can be grouped by. A person is an identity, or else a track."""

_UNKNOWN = 0
"""The code of a missing label. Codes start at 1."""

_SAMPLED_PEOPLE = 48

_DTYPES = {
    "id": np.int64,
    "alive": np.bool_,
    "identity": np.int32,
    "track": np.int32,
    "person": np.int32,
    "camera": np.int32,
    "seconds": np.float64,
}


class LabelColumns:
    """A row for each image, in the order of their ids. A deleted image's row is masked."""

    def __init__(self) -> None:
        self._columns = {name: GrowingArray(dtype) for name, dtype in _DTYPES.items()}
        self._cameras: dict[Hashable, int] = {}
        self._persons: dict[Hashable, int] = {}
        self._unfiltered: Population | None = None
        """The population of a search without filters, cached until the next change."""

    @property
    def ids(self) -> Ints:
        return self._column("id")

    @property
    def alive(self) -> Bools:
        return self._column("alive")

    def add(self, entries: Sequence[Entry]) -> None:
        coded = zip(*map(self._encode, entries), strict=True)
        for column, values in zip(self._columns.values(), coded, strict=True):
            column.extend(values)
        self._unfiltered = None

    def relabel(self, entry: Entry) -> None:
        rows = self.rows_of(np.array([entry.id]))
        for column, value in zip(self._columns.values(), self._encode(entry), strict=True):
            column.values[rows] = value
        self._unfiltered = None

    def remove(self, image_ids: Ints) -> None:
        self.alive[self.rows_of(image_ids)] = False
        self._unfiltered = None

    def rows_of(self, image_ids: Ints) -> Ints:
        """The rows of those of the images that have one."""
        rows = np.searchsorted(self.ids, image_ids)
        within = rows < len(self.ids)
        return np.extract(self.ids[rows[within]] == image_ids[within], rows[within])

    def eligible(self, filters: Filters, among: Bools | None) -> Bools:
        """A (rows,) mask of those that pass. Without any filter this is `alive` itself."""
        eligible = self.alive if among is None else self.alive & among
        if filters.cameras:
            eligible = eligible & self._seen_by(filters.cameras)
        if filters.excluded_cameras:
            eligible = eligible & ~self._seen_by(filters.excluded_cameras)
        if filters.captured_from:
            eligible = eligible & (self._column("seconds") >= filters.captured_from.timestamp())
        if filters.captured_before:
            eligible = eligible & (self._column("seconds") < filters.captured_before.timestamp())
        if filters.excluded_image_id:
            eligible = eligible.copy()
            eligible[self.rows_of(np.array([filters.excluded_image_id]))] = False
        return eligible

    def population(self, eligible: Bools) -> Population:
        """Count and sample the people in these rows. One long track hardly changes the result."""
        if eligible is self.alive and self._unfiltered is not None:
            return self._unfiltered
        firsts, images = _count_people(self._column("person"), eligible, len(self._persons))
        sampled = min(len(firsts), _SAMPLED_PEOPLE)
        sample = firsts[np.arange(sampled) * len(firsts) // max(1, sampled)]
        population = Population(len(firsts), int(images), self.ids[sample])
        if eligible is self.alive:
            self._unfiltered = population
        return population

    def unknown_cameras(self, filters: Filters) -> list[str]:
        named = (*filters.cameras, *filters.excluded_cameras)
        return [camera for camera in named if camera not in self._cameras]

    def groups(self, rows: Ints, label: Label | None) -> Ints:
        """A number for each row, equal where rows share the label. One without it is alone."""
        alone = -self.ids[rows]
        if label is None:
            return alone
        codes = self._column(label)[rows]
        return np.where(codes == _UNKNOWN, alone, codes)

    def _column(self, name: str) -> NDArray[Any]:
        return self._columns[name].values

    def _seen_by(self, cameras: Sequence[str]) -> Bools:
        codes = [self._cameras[camera] for camera in cameras if camera in self._cameras]
        # With only a few codes, kind="sort" compares with each in turn, which is fastest.
        return np.isin(self._column("camera"), np.array(codes, np.int32), kind="sort")

    def _encode(self, entry: Entry) -> tuple[float, ...]:
        """An image's value in each column, in the order of `_DTYPES`."""
        identity = _code(self._persons, entry.identity_id)
        camera = _code(self._cameras, entry.camera and tidy(entry.camera))
        # Each camera's tracker numbers its own tracks, so the code depends on both.
        track = _code(self._persons, entry.track_id and f"{camera} {entry.track_id}")
        seconds = entry.captured_at.timestamp() if entry.captured_at else np.nan
        return entry.id, True, identity, track, identity or track, camera, seconds


def _code(codes: dict[Hashable, int], label: Hashable) -> int:
    return _UNKNOWN if label is None else codes.setdefault(label, len(codes) + 1)


@numba.njit(cache=True, nogil=True)
def _count_people(persons: NDArray[np.int32], eligible: Bools, codes: int) -> tuple[Ints, int]:
    """Each person's first eligible row, and the number of images as `Population` caps it.

    `persons` and `eligible` are (rows,), and `codes` is the highest person code.
    """
    counts, firsts, people = np.zeros(codes + 1, np.int32), np.empty(len(persons), np.int64), 0
    for row in range(len(persons)):
        if eligible[row]:
            person = np.uint32(persons[row])
            if person == _UNKNOWN or not counts[person]:
                firsts[people] = row
                people += 1
            counts[person] += 1
    people_by_count = np.bincount(counts[1:], minlength=2)
    people_by_count[1] += counts[_UNKNOWN]
    # Each round adds one image of everybody who has that many, while over a tenth of them do.
    images, remaining = 0, people
    for count in range(1, len(people_by_count)):
        if remaining <= (people + 8) // 10:
            break
        images += remaining
        remaining -= people_by_count[count]
    return firsts[:people], images
