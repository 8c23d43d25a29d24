"""An array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Column:
    """Growing leaves earlier `values` as they are, so they can be read meanwhile."""

    def __init__(self, empty: NDArray[Any]) -> None:
        self._room = self.values = empty

    def extend(self, rows: ArrayLike) -> None:
        rows = np.asarray(rows)
        start, end = len(self.values), len(self.values) + len(rows)
        if end > len(self._room):
            # Room takes no memory until it is written to.
            self._room = np.empty((2 * end, *self._room.shape[1:]), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = rows
        self.values = self._room[:end]
