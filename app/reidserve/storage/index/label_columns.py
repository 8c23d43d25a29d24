"""The labels that filtering, grouping and counting need, as one array each."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numba
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Bools, Ints
from reidserve.datasets.records import tidy
from reidserve.storage.index.column import Column
from reidserve.storage.index.selection import Entry, Filters, GroupBy, Searched

_UNKNOWN = 0
"""The code of a missing label. Codes start at 1."""

_SAMPLED_PEOPLE = 48

_KINDS = {
    "identity": np.int32,
    "track": np.int32,
    "person": np.int32,
    "camera": np.int32,
    "seconds": np.float64,
}


class LabelColumns:
    """A row for each image, in the order of their ids. A deleted image's row is masked."""

    def __init__(self) -> None:
        self._ids = Column(np.zeros(0, np.int64))
        self._alive = Column(np.zeros(0, np.bool_))
        self._columns = {name: Column(np.zeros(0, kind)) for name, kind in _KINDS.items()}
        self._cameras: dict[Hashable, int] = {}
        self._persons: dict[Hashable, int] = {}
        self._everybody: Searched | None = None
        """What a search without filters covers, if that has been counted since the last change."""

    @property
    def ids(self) -> Ints:
        return self._ids.values

    @property
    def alive(self) -> Bools:
        return self._alive.values

    def add(self, entries: Sequence[Entry]) -> None:
        coded = zip(*map(self._coded, entries), strict=True)
        for column, values in zip(self._columns.values(), coded, strict=True):
            column.extend(values)
        self._ids.extend([entry.id for entry in entries])
        self._alive.extend(np.ones(len(entries), np.bool_))
        self._everybody = None

    def relabel(self, entry: Entry) -> None:
        rows = self.rows_of(np.array([entry.id]))
        for column, value in zip(self._columns.values(), self._coded(entry), strict=True):
            column.values[rows] = value
        self._everybody = None

    def remove(self, image_ids: Ints) -> None:
        self.alive[self.rows_of(image_ids)] = False
        self._everybody = None

    def rows_of(self, image_ids: Ints) -> Ints:
        """The rows of those of the images that have one."""
        rows = np.searchsorted(self.ids, image_ids)
        within = rows < len(self.ids)
        return np.extract(self.ids[rows[within]] == image_ids[within], rows[within])

    def eligible(self, filters: Filters, among: Bools | None) -> Bools:
        """Which rows pass. Without any filter this is `alive` itself."""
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

    def searched(self, eligible: Bools) -> Searched:
        """Count the people in these rows. Adding images of one of them changes next to nothing."""
        if eligible is self.alive and self._everybody is not None:
            return self._everybody
        firsts, images = _count_people(self._column("person"), eligible, len(self._persons))
        sampled = min(len(firsts), _SAMPLED_PEOPLE)
        sample = firsts[np.arange(sampled) * len(firsts) // max(1, sampled)]
        searched = Searched(len(firsts), int(images), self.ids[sample])
        if eligible is self.alive:
            self._everybody = searched
        return searched

    def unknown_cameras(self, filters: Filters) -> list[str]:
        named = (*filters.cameras, *filters.excluded_cameras)
        return [camera for camera in named if camera not in self._cameras]

    def groups(self, rows: Ints, label: GroupBy | Literal["person"] | None) -> Ints:
        """Equal for rows that share the label. An image without it is a group by itself."""
        alone = -self.ids[rows]
        if label is None:
            return alone
        codes = self._column(label)[rows]
        return np.where(codes == _UNKNOWN, alone, codes)

    def _column(self, name: str) -> NDArray[Any]:
        return self._columns[name].values

    def _seen_by(self, cameras: Sequence[str]) -> Bools:
        codes = [self._cameras[camera] for camera in cameras if camera in self._cameras]
        # For a few codes this kind compares with each in turn, which is the fastest way.
        return np.isin(self._column("camera"), np.array(codes, np.int32), kind="sort")

    def _coded(self, entry: Entry) -> tuple[int, int, int, int, float]:
        identity = _code(self._persons, entry.identity_id)
        camera = _code(self._cameras, entry.camera and tidy(entry.camera))
        # Each camera's tracker counts by itself, so a track is known by both.
        track = _code(self._persons, entry.track_id and f"{camera} {entry.track_id}")
        seconds = entry.captured_at.timestamp() if entry.captured_at else np.nan
        return identity, track, identity or track, camera, seconds


def _code(codes: dict[Hashable, int], label: Hashable) -> int:
    return _UNKNOWN if label is None else codes.setdefault(label, len(codes) + 1)


@numba.njit(cache=True, nogil=True)
def _count_people(persons: NDArray[np.int32], eligible: Bools, codes: int) -> tuple[Ints, int]:
    """Each person's first row, and the number of images with each person's count capped."""
    counts, firsts, people = np.zeros(codes + 1, np.int32), np.empty(len(persons), np.int64), 0
    for row in range(len(persons)):
        if eligible[row]:
            person = np.uint32(persons[row])
            if person == _UNKNOWN or not counts[person]:
                firsts[people] = row
                people += 1
            counts[person] += 1
    people_by_count = np.zeros(max(1, counts[1:].max() if codes else 1) + 1, np.int64)
    for count in counts[1:]:
        people_by_count[count] += 1
    people_by_count[1] += counts[_UNKNOWN]
    # Each round adds one image of everybody who has that many, while over a tenth of them do.
    images, remaining = 0, people
    for count in range(1, len(people_by_count)):
        if remaining <= (people + 8) // 10:
            break
        images += remaining
        remaining -= people_by_count[count]
    return firsts[:people], images
