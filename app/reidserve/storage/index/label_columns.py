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
from reidserve.storage.index.track_rows import Codes, TrackRows

Label = GroupBy | Literal["person"]
"""What rows can be grouped by. A person is an identity, or else a track.

An unnamed image of a named track counts as that identity's."""

_UNKNOWN = 0
"""The code of a missing label. Codes start at 1."""

_SAMPLED_PEOPLE = 48

_DTYPES = {
    "id": np.int64,
    "alive": np.bool_,
    "identity": np.int32,
    "track": np.int32,
    "camera": np.int32,
    "seconds": np.float64,
    "created": np.float64,
}


class LabelColumns:
    """A row for each image, in the order of their ids. A deleted image's row is masked."""

    def __init__(self) -> None:
        self._columns = {name: GrowingArray(dtype) for name, dtype in _DTYPES.items()}
        self._cameras: dict[Hashable, int] = {}
        self._identities: dict[Hashable, int] = {}
        self._tracks: dict[Hashable, int] = {}
        self._unfiltered: Population | None = None
        """The population of a search without filters, cached until the next change."""
        self._track_rows: TrackRows | None = None
        """Built when it is first needed, and again after a track's row has changed."""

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
        if self._track_rows:
            self._extend(self._track_rows)

    def relabel(self, entry: Entry) -> None:
        rows = self.rows_of(np.array([entry.id]))
        if entry.track or self._column("track")[rows].any():
            self._track_rows = None
        for column, value in zip(self._columns.values(), self._encode(entry), strict=True):
            column.values[rows] = value
        self._unfiltered = None

    def remove(self, image_ids: Ints) -> None:
        rows = self.rows_of(image_ids)
        if self._column("track")[rows].any():
            self._track_rows = None
        self.alive[rows] = False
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
        if filters.created_after:
            eligible = eligible & (self._column("created") > filters.created_after.timestamp())
        if track := self._tracks.get(filters.excluded_track):
            eligible = self._without(eligible, np.array([track], np.int32))
        if filters.excluded_image_id:
            eligible = eligible.copy()
            eligible[self.rows_of(np.array([filters.excluded_image_id]))] = False
        return eligible

    def population(self, eligible: Bools) -> Population:
        """Count and sample the people in these rows. A track counts as one image."""
        if eligible is self.alive and self._unfiltered is not None:
            return self._unfiltered
        columns = self._column("identity"), self._column("track"), self._by_track().identities
        firsts, sightings, images = _count_people(*columns, eligible, len(self._identities))
        sampled = min(len(firsts), _SAMPLED_PEOPLE)
        sample = firsts[np.arange(sampled) * len(firsts) // max(1, sampled)]
        population = Population(len(firsts), int(sightings), int(images), self.ids[sample])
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
        codes = self._column("track" if label == "track" else "identity")[rows]
        if self._tracks and label != "track":
            tracks = self._column("track")[rows]
            codes = np.where(codes == _UNKNOWN, self._by_track().identities[tracks], codes)
            if label == "person":
                unnamed_track = (codes == _UNKNOWN) & (tracks != _UNKNOWN)
                codes = np.where(unnamed_track, len(self._identities) + tracks, codes)
        return np.where(codes == _UNKNOWN, alone, codes)

    def frames(self, rows: Ints, eligible: Bools, most: int) -> tuple[Ints, Ints]:
        """Up to `most` eligible rows that are evenly spread over each eligible row's track.

        Returns them as (rows, most), padded with -1, and their numbers. A row without a track has
        only itself.
        """
        tracks, owners = np.unique(self._column("track")[rows], return_inverse=True)
        members, lengths = self._by_track().members(tracks, eligible)
        starts, lengths = (np.cumsum(lengths) - lengths)[owners, None], lengths[owners, None]
        counts, places = lengths.clip(1, most), np.arange(most)
        frames = np.where(places == 0, rows[:, None], -1)
        taken = places < np.minimum(lengths, most)
        frames[taken] = members[(starts + (2 * places + 1) * lengths // (2 * counts))[taken]]
        return frames, counts[:, 0]

    def without_tracks_of(self, eligible: Bools, rows: Ints) -> Bools:
        """A copy of the mask that lacks these rows and the rest of their tracks."""
        remaining = self._without(eligible, np.unique(self._column("track")[rows]))
        remaining[rows] = False
        return remaining

    def _without(self, eligible: Bools, tracks: Codes) -> Bools:
        remaining = eligible.copy()
        remaining[self._by_track().members(tracks, eligible)[0]] = False
        return remaining

    def _by_track(self) -> TrackRows:
        if (track_rows := self._track_rows) is None:
            # Other searches must not see it before it is filled.
            self._extend(track_rows := TrackRows())
            self._track_rows = track_rows
        return track_rows

    def _extend(self, track_rows: TrackRows) -> None:
        columns = self._column("track"), self._column("identity"), self.alive
        track_rows.extend(*columns, len(self._tracks))

    def _column(self, name: str) -> NDArray[Any]:
        return self._columns[name].values

    def _seen_by(self, cameras: Sequence[str]) -> Bools:
        codes = [self._cameras[camera] for camera in cameras if camera in self._cameras]
        # With only a few codes, kind="sort" compares with each in turn, which is fastest.
        return np.isin(self._column("camera"), np.array(codes, np.int32), kind="sort")

    def _encode(self, entry: Entry) -> tuple[float, ...]:
        """An image's value in each column, in the order of `_DTYPES`."""
        identity = _code(self._identities, entry.identity_id)
        camera = _code(self._cameras, entry.camera and tidy(entry.camera))
        track = _code(self._tracks, entry.track)
        times = (entry.captured_at, entry.created_at)
        seconds = (time.timestamp() if time else np.nan for time in times)
        return entry.id, True, identity, track, camera, *seconds


def _code(codes: dict[Hashable, int], label: Hashable) -> int:
    return _UNKNOWN if label is None else codes.setdefault(label, len(codes) + 1)


@numba.njit(cache=True, nogil=True)
def _count_people(
    identities: Codes, tracks: Codes, track_identities: Codes, eligible: Bools, identity_count: int
) -> tuple[Ints, int, int]:
    """Each person's first eligible row, and the `sightings` and `images` of a `Population`.

    `track_identities` is by the track's code, and the other arrays are (rows,).
    """
    counts = np.zeros(identity_count + 1, np.int32)
    seen, has_tracks = np.zeros(len(track_identities), np.bool_), len(track_identities) > 1
    firsts, people, sightings = np.empty(len(identities), np.int64), 0, 0
    for row in range(len(identities)):
        if eligible[row]:
            person = np.uint32(identities[row])
            if has_tracks and tracks[row]:
                track = np.uint32(tracks[row])
                if seen[track]:
                    continue
                seen[track], person = True, np.uint32(track_identities[track])
            sightings += 1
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
    return firsts[:people], sightings, images
