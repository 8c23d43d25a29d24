"""Index vectors at one byte a number, which is a quarter of the memory and of the time to scan."""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Bools, Floats, Ints


class Codes(NamedTuple):
    """A row is its steps times its own scale, followed by its term.

    Nothing is learned, so a row is as exact whenever it arrives.
    """

    steps: NDArray[np.int8]
    scales: Floats
    terms: Floats

    @staticmethod
    def of(vectors: Floats) -> "Codes":
        directions = vectors[:, :-1]
        scales = np.maximum(np.abs(directions).max(axis=1, initial=0) / 127, np.float32(1e-30))
        return Codes(np.rint(directions / scales[:, None]).astype(np.int8), scales, vectors[:, -1])

    def select(self, rows: Ints | Bools | slice) -> "Codes":
        return Codes(self.steps[rows], self.scales[rows], self.terms[rows])

    def assign(self, rows: Bools, other: "Codes") -> None:
        self.steps[rows], self.scales[rows], self.terms[rows] = other

    def vectors(self) -> Floats:
        return np.column_stack([self.steps * self.scales[:, None], self.terms])

    def scores(self, query: Floats, rows: Ints) -> Floats:
        """The query's inner product with some rows."""
        return np.asarray(_scores(*self, np.ascontiguousarray(query, np.float32), rows))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _scores(
    steps: NDArray[np.int8], scales: Floats, terms: Floats, query: Floats, rows: Ints
) -> Floats:
    scores = np.empty(len(rows), np.float32)
    for place, row in enumerate(rows):
        code, total = steps[row], np.float32(0)
        for number in range(len(code)):
            total += np.float32(code[number]) * query[number]
        scores[place] = total * scales[row] + terms[row] * query[-1]
    return scores
