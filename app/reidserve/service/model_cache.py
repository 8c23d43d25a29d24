"""The models that a process keeps loaded."""

import threading

from cachetools import LRUCache, cached

from reidserve.cues.extractor import Extractor
from reidserve.errors import IncompatibleModelError
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.matcher import Matcher
from reidserve.matching.saving import load
from reidserve.service.errors import ModelGoneError
from reidserve.service.models.older_models import made_safe
from reidserve.storage.engine.database import Database
from reidserve.storage.models import models


class ModelCache:
    """Keeps the `size` most recently used models, which never change. Thread-safe."""

    def __init__(self, database: Database, extractor: Extractor, size: int) -> None:
        self._database = database
        self._extractor = extractor
        self._loaded: LRUCache[str, Matcher] = LRUCache(size)
        self._lock = threading.Condition()
        # With a condition, threads that want the same model wait for a single load.
        self._load_once = cached(self._loaded, key=str, condition=self._lock)(self._load)

    def get(self, model_id: str) -> Matcher:
        if self._deleted({model_id}):
            raise ModelGoneError(f"There is no model {model_id!r} any more. Use another.")
        return self._load_once(model_id)

    def loaded(self, model_id: str) -> Matcher | None:
        """The model if it is in memory, without asking the database whether it still exists."""
        with self._lock:
            return self._loaded.get(model_id)

    def drop_deleted(self) -> None:
        """Free the weights of the models that any process has deleted."""
        with self._lock:
            model_ids = set(self._loaded)
        for model_id in self._deleted(model_ids):
            with self._lock:
                self._loaded.pop(model_id, None)

    def _deleted(self, model_ids: set[str]) -> set[str]:
        if not (stored := model_ids.difference(BUILTIN)):
            return set()
        with self._database.reading() as connection:
            return stored.difference(models.existing(connection, stored))

    def _load(self, model_id: str) -> Matcher:
        if model_id in BUILTIN:
            return BUILTIN[model_id]()
        with self._database.reading() as connection:
            saved = models.files(connection, model_id)
        if saved is None:
            raise IncompatibleModelError(
                f"This release does not have the built-in model {model_id}. "
                "Switch the gallery to another model."
            )
        return made_safe(self._database, self._extractor, model_id, load(saved))
