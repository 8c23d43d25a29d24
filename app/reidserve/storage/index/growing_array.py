"""A NumPy array that can be appended to in amortized constant time.

It is hand-written because `ndarray.resize` and `array.array` refuse to grow while another thread
holds a view, and `np.append` copies the whole index for each upload.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class GrowingArray:
    """`values` is (length,). A view taken before `extend` stays valid, with its old length."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer = self.values = np.empty(0, dtype)

    def extend(self, items: NDArray[Any] | tuple[Any, ...]) -> None:
        start, end = len(self.values), len(self.values) + len(items)
        if end > len(self._buffer):
            # The spare half takes no memory until it is written to.
            self._buffer = np.empty(2 * end, self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = items
        self.values = self._buffer[:end]
