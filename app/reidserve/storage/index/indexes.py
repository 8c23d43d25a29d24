"""The indexes that a process holds, and the folder of their files."""

from collections.abc import Callable, Collection
from pathlib import Path

from reidserve.storage.engine.database import Database
from reidserve.storage.index import index_file
from reidserve.storage.index.gallery_index import GalleryIndex
from reidserve.storage.index.selection import Projection
from reidserve.storage.index.vector_cache import VectorCache

Key = tuple[int, str]
"""A gallery's id and a model's id."""


class Indexes:
    """Thread-safe without a lock, since each use of a dict is one atomic operation."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder
        self._held: dict[Key, GalleryIndex] = {}
        self._cache = VectorCache()
        self.last_keys: dict[str, Key] = {}
        """The key that a gallery's name had at its last search. It may be out of date."""

    def held(self, key: Key) -> GalleryIndex | None:
        """The index, if this process has made it."""
        return self._held.get(key)

    def of(self, key: Key, projection: Projection) -> GalleryIndex:
        """The index, made empty if it is new. It fills itself at its first use."""
        if index := self._held.get(key):
            return index
        file = self._folder / f"{_stem(key)}{index_file.SUFFIX}"
        index = GalleryIndex(self._database, *key, projection, file, self._cache)
        return self._held.setdefault(key, index)

    def erase(self, gallery_id: int, image_ids: Collection[int]) -> None:
        """Wipe deleted images from the gallery's files now, without waiting for maintenance."""
        for file in self._folder.glob(f"{_stem((gallery_id, '*'))}{index_file.SUFFIX}"):
            index_file.erase(file, image_ids)

    def prune(self, wanted: Callable[[], Collection[Key]]) -> None:
        """Drop the indexes, cached vectors and files that are not wanted.

        `wanted` is called after they are listed, so one that is made meanwhile is kept.
        """
        held = set(self._held)
        files = list(self._folder.glob("[0-9]*"))  # Not the hidden files that NFS makes.
        keys = wanted()
        for key in held.difference(keys):
            self._held.pop(key, None)
        self._cache.keep_owners([index.cache_owner for index in self._held.copy().values()])
        self.last_keys = {name: key for name, key in self.last_keys.copy().items() if key in keys}
        stems = {_stem(key) for key in keys}
        for file in files:
            if file.stem not in stems:
                file.unlink(missing_ok=True)


def _stem(key: Key) -> str:
    return "{}-{}".format(*key)
