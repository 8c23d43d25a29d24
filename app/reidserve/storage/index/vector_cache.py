"""Stored vectors that recent searches have read, so that the next ones need not ask the database.

It is hand-written because a shortlist is fetched with one gather from one array, where a library's
cache would take a Python call for each of some hundred images.
"""

import threading
from collections.abc import Callable, Collection

import numpy as np

from reidserve.arrays import Bools, Halves, Ints

_FREE = 0


class VectorCache:
    """A direct-mapped cache of fixed size: an image's id decides its slot. Thread-safe.

    An *owner* is a positive number for one gallery under one model, where an image's vector never
    changes. The cache never decides whether an image is found, since it is asked only for hits.
    """

    def __init__(self, size_bytes: int = 128 * 2**20) -> None:
        self._size_bytes = size_bytes
        self._lock = threading.Lock()
        self._vectors = np.zeros((0, 0), np.float16)
        self._image_ids = self._owners = np.zeros(0, np.int64)

    def read(
        self, owner: int, image_ids: Ints, dimension: int, fetch: Callable[[list[int]], Halves]
    ) -> Halves:
        """The images' vectors, (images, dimension). `fetch` gives those that are not held."""
        with self._lock:
            if dimension > self._vectors.shape[1]:
                self._allocate(dimension)
            slots = image_ids % len(self._vectors)
            missing = (self._image_ids[slots] != image_ids) | (self._owners[slots] != owner)
            held = self._vectors[slots[~missing], :dimension]
        if not missing.any():
            return held
        fetched = fetch(image_ids[missing].tolist())
        self._store(owner, image_ids[missing], fetched)
        vectors = np.empty((len(image_ids), dimension), np.float16)
        vectors[~missing], vectors[missing] = held, fetched
        return vectors

    def keep_images(self, owner: int, image_ids: Ints) -> None:
        """Wipe the owner's vectors of all but these images, whose ids are in rising order."""
        with self._lock:
            gone = self._owners == owner
            held = self._image_ids[gone]
            gone[gone] = image_ids.searchsorted(held) == image_ids.searchsorted(held, "right")
            self._wipe(gone)

    def keep_owners(self, owners: Collection[int]) -> None:
        """Wipe the vectors of all other owners."""
        with self._lock:
            self._wipe(~np.isin(self._owners, [_FREE, *owners]))

    def _allocate(self, dimension: int) -> None:
        """Start afresh with wider slots, which take no memory until they are written to."""
        slots = max(1, self._size_bytes // (2 * dimension))
        self._vectors = np.zeros((slots, dimension), np.float16)
        self._image_ids, self._owners = np.zeros((2, slots), np.int64)

    def _store(self, owner: int, image_ids: Ints, vectors: Halves) -> None:
        with self._lock:
            slots, firsts = np.unique(image_ids % len(self._vectors), return_index=True)
            self._vectors[slots, : vectors.shape[1]] = vectors[firsts]
            self._vectors[slots, vectors.shape[1] :] = 0
            self._image_ids[slots], self._owners[slots] = image_ids[firsts], owner

    def _wipe(self, slots: Bools) -> None:
        self._vectors[slots], self._image_ids[slots], self._owners[slots] = 0, 0, _FREE
