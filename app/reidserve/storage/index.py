"""A faiss index with the labels beside it that filtering and grouping need."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

import faiss
import numpy as np

from reidserve.arrays import Bools, Floats, Ints

GroupBy = Literal["identity", "track"]

_ROW = np.dtype(
    [
        ("id", np.int64),
        ("identity", np.int64),
        ("person", np.int64),
        ("seconds", np.float64),
        ("camera", np.int32),
        ("track", np.int32),
        ("alive", np.bool_),
    ],
    align=True,
)
_UNKNOWN = 0
"""The code of a missing label. Ids and codes start at 1."""


class Entry(NamedTuple):
    """An image as the index knows it."""

    id: int
    identity_id: int | None = None
    camera: str | None = None
    track_id: str | None = None
    captured_at: datetime | None = None


@dataclass(frozen=True)
class Filters:
    """Which images may be results. One of unknown time passes no limit on time."""

    cameras: Sequence[str] = ()
    excluded_cameras: Sequence[str] = ()
    captured_from: datetime | None = None
    captured_before: datetime | None = None
    metadata: Mapping[str, Any] | None = None
    """Entries that an image's metadata must hold. The database resolves this one."""
    excluded_image_id: int | None = None


@dataclass(frozen=True)
class Selection:
    """What a search asks of the index."""

    top_k: int
    shortlist: int
    """How many images the ranking sees."""
    scored_whole: int
    """Up to this many eligible images are all handed over, without a scan."""
    depth: int
    """How many results a tail reaches to. It is fixed, so that `top_k` never changes the order."""
    filters: Filters = Filters()
    group_by: GroupBy | None = None


@dataclass(frozen=True)
class Hits:
    """The shortlist, and after it the tail, each in the order of ids."""

    ids: Ints
    groups: Ints
    """Equal for images that count as one result."""
    shortlisted: int
    persons: Ints
    """Equal for images of one identity, or else of one track."""
    people: int
    images: int
    """How many of each were searched."""


class VectorIndex:
    """Exact inner-product search over images that arrive in the order of their ids.

    A deleted image is masked at once, and dropped when half of all rows are masked, so a deletion
    costs a constant on average. Not thread-safe.
    """

    def __init__(self, dimension: int) -> None:
        self._vectors = faiss.IndexFlatIP(dimension)
        self._room = np.zeros(0, _ROW)
        self._masked = 0
        self._cameras: dict[Hashable, int] = {}
        self._tracks: dict[Hashable, int] = {}

    def __len__(self) -> int:
        return len(self._rows) - self._masked

    @property
    def _rows(self) -> np.ndarray:
        return self._room[: self._vectors.ntotal]

    def add(self, entries: Sequence[Entry], vectors: Floats) -> None:
        start, end = len(self._rows), len(self._rows) + len(entries)
        if end > len(self._room):
            self._room = np.concatenate([self._rows, np.zeros(end, _ROW)])
        self._room[start:end] = [self._row(entry) for entry in entries]
        self._vectors.add(vectors)

    def relabel(self, entry: Entry) -> None:
        if (position := self._position(entry.id)) is not None:
            self._rows[position] = self._row(entry)

    def remove(self, image_id: int) -> None:
        if (position := self._position(image_id)) is None:
            return
        self._rows["alive"][position] = False
        self._masked += 1
        if self._masked > len(self):
            rows = self._rows
            self._vectors.remove_ids(_selector(~rows["alive"]))
            self._room, self._masked = rows[rows["alive"]], 0

    def search(self, query: Floats, selection: Selection, among: Ints | None = None) -> Hits:
        """`among` narrows the search to the images of those ids."""
        eligible = self._eligible(selection.filters)
        if among is not None:
            eligible &= np.isin(self._rows["id"], among)
        tail = np.zeros(0, np.int64)
        if np.count_nonzero(eligible) <= selection.scored_whole:
            shortlist = np.flatnonzero(eligible)
        else:
            shortlist = self._scan(query, eligible, selection.shortlist)
            found = np.unique(self._groups(shortlist, selection.group_by))
            if len(found) < selection.top_k:
                tail = self._tail(query, eligible, found, selection)
        positions = np.concatenate([np.sort(shortlist), np.sort(tail)])
        groups = self._groups(positions, selection.group_by)
        persons = self._rows["person"]
        people, images = len(np.unique(persons[eligible])), int(np.count_nonzero(eligible))
        ids = self._rows["id"][positions]
        return Hits(ids, groups, len(shortlist), persons[positions], people, images)

    def _tail(self, query: Floats, eligible: Bools, found: Ints, selection: Selection) -> Ints:
        """The best image of each further group, from a scan widened until there are enough."""
        wanted = selection.depth - len(found)
        width = selection.depth + selection.shortlist
        while True:
            positions = self._scan(query, eligible, width)
            groups, firsts = np.unique(
                self._groups(positions, selection.group_by), return_index=True
            )
            further = np.sort(firsts[~np.isin(groups, found)])
            if len(further) >= wanted or len(positions) < width:
                return positions[further[:wanted]]
            width *= 8

    def _scan(self, query: Floats, eligible: Bools, count: int) -> Ints:
        """The positions of the best eligible rows, best first."""
        parameters = faiss.SearchParameters(sel=_selector(eligible))  # type: ignore[call-arg]
        _, found = self._vectors.search(query[None], min(count, len(eligible)), params=parameters)
        return np.asarray(found[found >= 0], np.int64)

    def _eligible(self, filters: Filters) -> Bools:
        rows = self._rows
        eligible: Bools = rows["alive"].copy()
        if filters.excluded_image_id:
            eligible &= rows["id"] != filters.excluded_image_id
        if filters.cameras:
            eligible &= self._seen_by(filters.cameras)
        if filters.excluded_cameras:
            eligible &= ~self._seen_by(filters.excluded_cameras)
        if filters.captured_from:
            eligible &= rows["seconds"] >= filters.captured_from.timestamp()
        if filters.captured_before:
            eligible &= rows["seconds"] < filters.captured_before.timestamp()
        return eligible

    def _seen_by(self, cameras: Sequence[str]) -> Bools:
        codes = [self._cameras[camera] for camera in cameras if camera in self._cameras]
        return np.isin(self._rows["camera"], codes)

    def _groups(self, positions: Ints, group_by: GroupBy | None) -> Ints:
        """An image without the label is a group by itself."""
        rows = self._rows[positions]
        if group_by is None:
            return np.asarray(rows["id"])
        return np.where(rows[group_by] == _UNKNOWN, -rows["id"], rows[group_by])

    def _position(self, image_id: int) -> int | None:
        rows = self._rows
        position = bisect_left(rows["id"], image_id)
        held = position < len(rows) and rows["id"][position] == image_id
        return position if held and rows["alive"][position] else None

    def _row(self, entry: Entry) -> tuple[int, int, int, float, int, int, bool]:
        # Each camera's tracker counts by itself, so a track is known by both names.
        track = _code(self._tracks, entry.track_id and (entry.camera, entry.track_id))
        # An image is of its identity, or else of its track, or else of somebody by themselves.
        person = entry.identity_id or -(2 * track or 2 * entry.id + 1)
        return (
            entry.id,
            entry.identity_id or _UNKNOWN,
            person,
            entry.captured_at.timestamp() if entry.captured_at else np.nan,
            _code(self._cameras, entry.camera),
            track,
            True,
        )


def _selector(chosen: Bools) -> faiss.IDSelector:
    # faiss's stubs lack the Python forms of its constructors, which keep their arguments alive.
    return faiss.IDSelectorBitmap(np.packbits(chosen, bitorder="little"))  # type: ignore[call-arg,arg-type]


def _code(codes: dict[Hashable, int], label: Hashable) -> int:
    return _UNKNOWN if label is None else codes.setdefault(label, len(codes) + 1)
