"""The unused middle of SQLite's b-tree pages, between the cell pointers and the cells.

When SQLite rebalances a tree it lays pages out anew, and leaves old copies of rows there.
`secure_delete` does not reach them, and no statement but VACUUM does. SQLite never reads a gap, so
zeroing one in the file changes nothing for any connection. The layout is that of its file format.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Ints

Pages = NDArray[np.uint8]
"""Database pages, (pages, bytes a page)."""

_INTERIOR, _LEAF = (2, 5), (10, 13)

_DESCRIPTORS: dict[tuple[int, int], int] = {}
"""Open files by device and inode. Closing one would drop SQLite's locks in this process."""


@dataclass(frozen=True)
class DatabaseFile:
    """Raw access to SQLite's main file. No checkpoint may run while it is in use."""

    descriptor: int
    page_bytes: int
    page_count: int
    map_period: int
    """How far apart the pointer maps of `auto_vacuum` lie, or 0 without it."""

    @classmethod
    def at(cls, path: Path) -> Self:
        status = path.stat()
        if (key := (status.st_dev, status.st_ino)) not in _DESCRIPTORS:
            _DESCRIPTORS[key] = os.open(path, os.O_RDWR)
        header = os.pread(_DESCRIPTORS[key], 100, 0)
        size = int.from_bytes(header[16:18])
        size = 2**16 if size == 1 else size
        period = (size - header[20]) // 5 + 1 if any(header[52:56]) else 0
        return cls(_DESCRIPTORS[key], size, status.st_size // size, period)

    def read(self, first: int, count: int) -> Pages:
        """Up to `count` pages, starting at number `first`. Pages count from 1."""
        content = os.pread(self.descriptor, count * self.page_bytes, (first - 1) * self.page_bytes)
        return np.frombuffer(content, np.uint8).reshape(-1, self.page_bytes)

    def dirty_gaps(self, pages: Pages) -> Ints:
        """The gaps that are not all zeros, (gaps, 3): the page's row, start byte and end byte."""
        head = pages[:, :7].astype(np.int64)
        leaf = np.isin(head[:, 0], _LEAF)
        # Overflow and free-list pages start with a valid page number. A b-tree page never does.
        linked = head[:, :4] @ [2**24, 2**16, 2**8, 1] <= self.page_count
        starts = np.where(leaf, 8, 12) + 2 * (head[:, 3:5] @ [2**8, 1])
        ends = (head[:, 5:7] @ [2**8, 1] - 1) % 2**16 + 1
        trees = (leaf | np.isin(head[:, 0], _INTERIOR)) & ~linked
        rows = np.flatnonzero(trees & (starts < ends) & (ends <= self.page_bytes))
        gaps = np.column_stack([rows, starts[rows], ends[rows]])
        bounds = (gaps[:, 1:] + self.page_bytes * np.arange(len(rows))[:, None]).ravel()
        return gaps[np.maximum.reduceat(np.append(pages[rows], np.uint8(0)), bounds)[::2] > 0]

    def zero_gaps(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if self.map_period and (number - 2) % self.map_period == 0:
                continue
            for _, start, end in self.dirty_gaps(self.read(number, 1)).tolist():
                offset = (number - 1) * self.page_bytes + start
                os.pwrite(self.descriptor, bytes(end - start), offset)
        os.fsync(self.descriptor)
