"""Finding the rows of a track without a pass over all rows."""

import numba
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Bools, Ints
from reidserve.storage.index.growing_array import GrowingArray

Codes = NDArray[np.int32]
"""A number for each row's label, from 1. It is 0 where the row lacks the label."""

_NO_ROW = -1


class TrackRows:
    """Each track's rows as a linked list, and its identity. Rows can only be appended."""

    def __init__(self) -> None:
        self._previous = GrowingArray(np.int32)
        """For each row, the one before it in its track."""
        self._last = GrowingArray(np.int32)
        self._identities = GrowingArray(np.int32)

    @property
    def identities(self) -> Codes:
        """Each track's identity, by the track's code."""
        return self._identities.values

    def extend(self, tracks: Codes, identities: Codes, alive: Bools, track_count: int) -> None:
        """Take in the rows that are new. The arrays are (all rows,)."""
        start, new_tracks = len(self._previous.values), track_count + 1 - len(self.identities)
        self._previous.extend(np.full(len(tracks) - start, _NO_ROW))
        self._last.extend(np.full(new_tracks, _NO_ROW))
        self._identities.extend(np.zeros(new_tracks))
        links = self._previous.values, self._last.values
        _link(*links, self.identities, tracks, identities, alive, start)

    def members(self, tracks: Codes, eligible: Bools) -> tuple[Ints, Ints]:
        """The eligible rows of these tracks, one track after another, and how many each has."""
        rows, counts = _members(self._previous.values, self._last.values[tracks], eligible)
        return rows, counts


@numba.njit(cache=True, nogil=True)
def _link(
    previous: Codes,
    last: Codes,
    track_identities: Codes,
    tracks: Codes,
    identities: Codes,
    alive: Bools,
    start: int,
) -> None:
    for row in range(start, len(tracks)):
        track = tracks[row]
        if track and alive[row]:
            previous[row], last[track] = last[track], row
            if identities[row]:
                track_identities[track] = identities[row]


@numba.njit(cache=True, nogil=True)
def _members(previous: Codes, lasts: Codes, eligible: Bools) -> tuple[Ints, Ints]:
    rows, counts = [0][:0], np.zeros(len(lasts), np.int64)
    for place, last in enumerate(lasts):
        row = int(last)
        while row != _NO_ROW:
            if eligible[row]:
                rows.append(row)
                counts[place] += 1
            row = int(previous[row])
    return np.array(rows, np.int64), counts
