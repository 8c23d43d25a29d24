"""Picking a shortlist by inner product, among the images that pass the filters."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from reidserve.arrays import Bools, Floats, Ints
from reidserve.storage.index.codes import Codes
from reidserve.storage.index.column import Column
from reidserve.storage.index.label_columns import LabelColumns
from reidserve.storage.index.selection import Entry, GroupBy, Hits, Selection
from reidserve.storage.index.sketch import Sketch

SCANNED_WHOLE = 12_000
"""Scoring this many eligible rows costs no more than asking the sketch."""

_WIDENING = 12
"""How many rows the sketch proposes for each that is wanted."""

_PLACES_A_PERSON = 16
"""A shortlist grows until it shows a person for so many places, however long a track is."""


class VectorIndex:
    """Images that arrive in the order of their ids.

    Rows that the sketch does not cover are always scored, so it may be missing or behind. Threads
    may search at once, but not while one changes the index.
    """

    def __init__(self, dimension: int) -> None:
        self.labels = LabelColumns()
        self.sketch: Sketch | None = None
        self._codes = [Column(part) for part in Codes.of(np.zeros((0, dimension), np.float32))]

    def __len__(self) -> int:
        return int(np.count_nonzero(self.labels.alive))

    @property
    def codes(self) -> Codes:
        return Codes(*(column.values for column in self._codes))

    def add(self, entries: Sequence[Entry], codes: Codes) -> None:
        for column, part in zip(self._codes, codes, strict=True):
            column.extend(np.asarray(part))
        self.labels.add(entries)

    def search(self, query: Floats, selection: Selection, among: Bools | None = None) -> Hits:
        """`among` narrows the search to some rows."""
        labels = self.labels
        eligible = labels.eligible(selection.filters, among)
        searched, group_by = labels.searched(eligible), selection.group_by
        tail = np.zeros(0, np.int64)
        if np.count_nonzero(eligible) <= selection.scored_whole:
            shortlist = np.flatnonzero(eligible)
        else:
            shortlist = self._scan(query, eligible, selection.shortlist)
            people = min(selection.shortlist // _PLACES_A_PERSON, searched.people)
            others = self._further(query, eligible, shortlist, "person", people)
            shortlist = np.concatenate([shortlist, others])
            if len(np.unique(labels.groups(shortlist, group_by))) < selection.top_k:
                tail = self._further(query, eligible, shortlist, group_by, selection.depth)
        rows = np.concatenate([np.sort(shortlist), np.sort(tail)])
        return Hits(
            labels.ids[rows],
            labels.groups(rows, group_by),
            len(shortlist),
            labels.groups(rows, "person"),
            labels.groups(rows, "identity") > 0,
            searched,
            labels.unknown_cameras(selection.filters),
        )

    def _further(
        self,
        query: Floats,
        eligible: Bools,
        shortlist: Ints,
        label: GroupBy | Literal["person"] | None,
        groups_wanted: int,
    ) -> Ints:
        """The best row of each group beyond the shortlist's, until there are enough in all."""
        found = np.unique(self.labels.groups(shortlist, label))
        if (wanted := groups_wanted - len(found)) <= 0:
            return shortlist[:0]
        width = groups_wanted + 2 * len(shortlist)
        while True:
            rows = self._scan(query, eligible, width)
            groups, firsts = np.unique(self.labels.groups(rows, label), return_index=True)
            further = np.sort(firsts[~np.isin(groups, found)])
            if len(further) >= wanted or len(rows) < width:
                return rows[further[:wanted]]
            width *= 8

    def _scan(self, query: Floats, eligible: Bools, count: int) -> Ints:
        """The best eligible rows, best first, with ties in the order of ids."""
        rows = self._candidates(query, eligible, _WIDENING * count)
        scores = self.codes.scores(query, rows)
        if len(rows) > count:
            kept = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
            rows, scores = rows[kept], scores[kept]
        return rows[np.argsort(-scores, kind="stable")[:count]]

    def _candidates(self, query: Floats, eligible: Bools, count: int) -> Ints:
        """The eligible rows that are worth scoring, in rising order."""
        if sketch := self.sketch:
            covered, later = eligible[: sketch.rows], eligible[sketch.rows :]
            if np.count_nonzero(covered) > max(SCANNED_WHOLE, 4 * count):
                proposed = sketch.best(query, covered, count)
                # faiss passes over rows with the lowest possible score, as when all are alike.
                if len(proposed) == count:
                    return np.concatenate([proposed, sketch.rows + np.flatnonzero(later)])
        return np.flatnonzero(eligible)


def compile_kernels() -> None:
    """So that no search waits for the compiler."""
    index, vectors = VectorIndex(3), np.ones((2, 3), np.float32)
    index.add([Entry(1), Entry(2)], Codes.of(vectors))
    index.search(vectors[0], Selection(1, 1, 1, 1))
