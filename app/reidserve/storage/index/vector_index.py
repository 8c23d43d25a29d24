"""Picking a shortlist by inner product, among the images that pass the filters."""

from collections.abc import Sequence

import numpy as np

from reidserve.arrays import Bools, Floats, Ints
from reidserve.storage.index.growing_array import GrowingArray
from reidserve.storage.index.label_columns import Label, LabelColumns
from reidserve.storage.index.pq_index import PqIndex
from reidserve.storage.index.quantization import Rows, inner_products, quantize, row_type
from reidserve.storage.index.selection import Entry, Hits, Selection

SCANNED_WHOLE = 12_000
"""Scoring this many eligible rows costs no more than searching the PQ index."""

_OVERSAMPLING = 12
"""How many candidates the PQ index proposes for each row that is wanted."""

_ROWS_PER_PERSON = 16
"""A shortlist is extended to one person per so many rows, so that no long track fills it."""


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
        if np.count_nonzero(eligible) <= selection.scored_whole:
            shortlist = np.flatnonzero(eligible)
        else:
            shortlist = self._scan(query, eligible, selection.shortlist)
            people = min(selection.shortlist // _ROWS_PER_PERSON, searched.people)
            others = self._more_groups(query, eligible, shortlist, "person", people)
            shortlist = np.concatenate([shortlist, others])
            if len(set(labels.groups(shortlist, group_by).tolist())) < selection.top_k:
                tail = self._more_groups(query, eligible, shortlist, group_by, selection.depth)
        rows = np.concatenate([np.sort(shortlist), np.sort(tail)])
        return Hits(
            labels.ids[rows],
            labels.groups(rows, group_by),
            len(shortlist),
            labels.groups(rows, "person"),
            labels.groups(rows, "identity") > 0,
            searched,
            self.rows["terms"][np.concatenate([rows, labels.ids.searchsorted(searched.sample)])],
            labels.unknown_cameras(selection.filters),
        )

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
        """The best eligible rows, best first, with ties in the order of ids."""
        rows = self._candidates(query, eligible, _OVERSAMPLING * count)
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


def compile_kernels() -> None:
    """Run one tiny search, so that no real search waits for Numba."""
    index, vectors = VectorIndex(3), np.ones((2, 3), np.float32)
    index.add([Entry(1), Entry(2)], quantize(vectors))
    index.search(vectors[0], Selection(1, 1, 1, 1))
