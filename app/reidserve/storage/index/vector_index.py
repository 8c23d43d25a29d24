"""Picking a shortlist by inner product, among the images that pass the filters."""

from collections.abc import Sequence

import numpy as np

from reidserve.arrays import Bools, Floats, Ints
from reidserve.storage.index.growing_array import GrowingArray
from reidserve.storage.index.label_columns import Label, LabelColumns
from reidserve.storage.index.pq_index import PqIndex
from reidserve.storage.index.quantization import Rows, inner_products, quantize, row_type
from reidserve.storage.index.selection import Entry, Hits, Selection, TrackFrames

SCANNED_WHOLE = 12_000
"""Scoring this many eligible rows costs no more than searching the PQ index."""

_OVERSAMPLING = 12
"""How many candidates the PQ index proposes for each row that is wanted."""

_ROWS_PER_PERSON = 16
"""A shortlist is extended to one person per so many rows, so that nobody fills it."""

SAMPLED_FRAMES = 16
"""A track is scored from at most so many of its frames, evenly spread."""


class VectorIndex:
    """A row for each image. Images must be added in the order of their ids.

    Rows that the PQ index lacks are always scored, so it may be missing or behind. Threads may
    search at once, but not while one changes the index.
    """

    def __init__(self, dimension: int, term_count: int = 0) -> None:
        self.labels = LabelColumns()
        self.pq: PqIndex | None = None
        self._rows = GrowingArray(row_type(dimension, term_count))

    @property
    def rows(self) -> Rows:
        """The quantized vectors, also those of deleted images."""
        return self._rows.values

    def snapshot(self) -> tuple[Rows, Ints, Bools]:
        """The rows, their image ids and which are not deleted. Later changes leave these alone."""
        return self.rows, self.labels.ids, self.labels.alive.copy()

    def add(self, entries: Sequence[Entry], rows: Rows) -> None:
        self._rows.extend(rows)
        self.labels.add(entries)

    def search(self, query: Floats, selection: Selection, among: Bools | None = None) -> Hits:
        """Search for a (dimension,) query, optionally only among the rows in a (rows,) mask."""
        labels = self.labels
        eligible = labels.eligible(selection.filters, among)
        searched, group_by = labels.population(eligible), selection.group_by
        tail = np.zeros(0, np.int64)
        count = int(np.count_nonzero(eligible))
        has_tracks = searched.sightings < count
        by_track = has_tracks and group_by is not None
        if count <= selection.scored_whole and not by_track:
            shortlist = np.flatnonzero(eligible)
        else:
            if has_tracks:
                few = searched.sightings <= selection.scored_whole
                wanted = searched.sightings if few else selection.shortlist
                best_rows, shortlist = self._scan_tracks(query, eligible, wanted)
                if not by_track:
                    shortlist = np.union1d(shortlist, best_rows[: selection.shortlist])
            else:
                shortlist = self._scan(query, eligible, selection.shortlist)
            people = min(selection.shortlist // _ROWS_PER_PERSON, searched.people)
            others = self._more_groups(query, eligible, shortlist, "person", people)
            shortlist = np.concatenate([shortlist, others])
            complete = by_track and len(shortlist) == searched.sightings
            groups = len(set(labels.groups(shortlist, group_by).tolist()))
            if groups < selection.top_k and not complete:
                tail = self._more_groups(query, eligible, shortlist, group_by, selection.depth)
        rows = np.concatenate([np.sort(shortlist), np.sort(tail)])
        tracks = None
        if has_tracks:
            typical, terms = self._typical_frames(query, eligible, rows), self.rows["terms"]
            tracks = TrackFrames(labels.ids[rows], terms[rows], labels.ids[typical], terms[typical])
            rows = typical if by_track else rows
        return Hits(
            labels.ids[rows],
            labels.groups(rows, group_by),
            len(shortlist),
            labels.groups(rows, "person"),
            labels.groups(rows, "identity") > 0,
            searched,
            self.rows["terms"][np.concatenate([rows, labels.ids.searchsorted(searched.sample)])],
            labels.unknown_cameras(selection.filters),
            tracks,
        )

    def _scan_tracks(self, query: Floats, eligible: Bools, count: int) -> tuple[Ints, Ints]:
        """The best rows, best first, and the best row of each of the `count` best tracks."""
        # One plain scan's candidates mostly hold enough tracks, since they are oversampled.
        width = _OVERSAMPLING * count
        best_rows = rows = self._best(query, self._candidates(query, eligible, width), width)
        found = rows[:0]
        while True:
            _, firsts = np.unique(self.labels.groups(rows, "track"), return_index=True)
            found = np.concatenate([found, rows[np.sort(firsts)]])
            if len(found) >= count or len(rows) < width:
                return best_rows, found[:count]
            eligible, width = self.labels.without_tracks_of(eligible, rows), 2 * width
            rows = self._best(query, self._candidates(query, eligible, width), width)

    def _typical_frames(self, query: Floats, eligible: Bools, rows: Ints) -> Ints:
        """For each row, the row whose score stands for its whole track."""
        frames, counts = self.labels.frames(rows, eligible, SAMPLED_FRAMES)
        scores = np.full(frames.shape, -np.inf, np.float32)
        scores[frames >= 0] = inner_products(self.rows, query, frames[frames >= 0])
        each, falling = np.arange(len(rows)), np.argsort(-scores, kind="stable")
        return np.asarray(frames[each, falling[each, typical_place(counts)]])

    def _more_groups(
        self, query: Floats, eligible: Bools, shortlist: Ints, label: Label | None, total: int
    ) -> Ints:
        """The best row of each group that the shortlist lacks, up to `total` groups in all."""
        found = list(set(self.labels.groups(shortlist, label).tolist()))
        if (wanted := total - len(found)) <= 0:
            return shortlist[:0]
        width = total + 2 * len(shortlist)
        while True:
            rows = self._scan(query, eligible, width)
            groups, firsts = np.unique(self.labels.groups(rows, label), return_index=True)
            further = np.sort(firsts[~np.isin(groups, found)])
            if len(further) >= wanted or len(rows) < width:
                return rows[further[:wanted]]
            width *= 8

    def _scan(self, query: Floats, eligible: Bools, count: int) -> Ints:
        """The best eligible rows, best first."""
        return self._best(query, self._candidates(query, eligible, _OVERSAMPLING * count), count)

    def _best(self, query: Floats, rows: Ints, count: int) -> Ints:
        """The best of these rows, best first, with ties in the order given."""
        scores = inner_products(self.rows, query, rows)
        if len(rows) > count:
            kept = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
            rows, scores = rows[kept], scores[kept]
        return rows[np.argsort(-scores, kind="stable")[:count]]

    def _candidates(self, query: Floats, eligible: Bools, count: int) -> Ints:
        """The eligible rows that are worth scoring, in rising order."""
        if pq := self.pq:
            covered, later = eligible[: pq.size], eligible[pq.size :]
            if np.count_nonzero(covered) > max(SCANNED_WHOLE, 4 * count):
                proposed = pq.search(query, covered, count)
                # faiss passes over rows with the lowest possible score, as when all are alike.
                if len(proposed) == count:
                    return np.concatenate([proposed, pq.size + np.flatnonzero(later)])
        return np.flatnonzero(eligible)


def typical_place(frame_counts: Ints) -> Ints:
    """Which frame gives a track its score, from 0 for the best: the one a third of the way down.

    The best frame's score would rise with a track's length, for strangers too.
    """
    return frame_counts // 3


def compile_kernels() -> None:
    """Run one tiny search, so that no real search waits for Numba."""
    index, vectors = VectorIndex(3), np.ones((2, 3), np.float32)
    index.add([Entry(1, track=1), Entry(2, track=1)], quantize(vectors))
    index.search(vectors[0], Selection(1, 1, 1, 1))
