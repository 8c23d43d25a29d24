"""What one process holds in order to serve requests or run jobs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from weakref import WeakValueDictionary

from reidserve.cues.extractor import Extractor
from reidserve.errors import IncompatibleModelError
from reidserve.matching.builtin import BUILTIN
from reidserve.matching.matcher import Matcher
from reidserve.matching.saving import load
from reidserve.service.errors import NotFoundError
from reidserve.service.jobs.queue import JobQueue
from reidserve.service.models.older_models import made_safe
from reidserve.settings import Settings
from reidserve.storage.audit.audit_spool import AuditSpool
from reidserve.storage.engine.database import Database
from reidserve.storage.index.indexes import Indexes
from reidserve.storage.models import models


class ModelGoneError(NotFoundError, IncompatibleModelError):
    """The model has been deleted since its id was read."""


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    extractor: Extractor
    matcher: Callable[[str], Matcher]
    """Gives the model of an id. Models never change, so the most recently used are kept."""
    indexes: Indexes
    queue: JobQueue
    audit_spool: AuditSpool


@contextmanager
def open_context(settings: Settings, wait_for_database: bool = False) -> Iterator[Context]:
    """Connect to a database that `startup.prepare` has set up. A worker is `patient` with it."""
    url = settings.resolved_database_url
    with (
        closing(Database(url, settings.lease_seconds, wait_for_database)) as database,
        closing(AuditSpool(database, settings.data_dir / "audit")) as audit_spool,
    ):
        extractor = Extractor(settings.sources)
        yield Context(
            settings=settings,
            database=database,
            extractor=extractor,
            matcher=_matchers(database, extractor, settings.loaded_models),
            indexes=Indexes(database, settings.data_dir / "indexes"),
            queue=JobQueue(database),
            audit_spool=audit_spool,
        )


def _matchers(database: Database, extractor: Extractor, most_kept: int) -> Callable[[str], Matcher]:
    cached = lru_cache(most_kept)(partial(_load_matcher, database, extractor))
    # Loading can take seconds, so threads that want one model at once wait for a single load.
    locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def matcher(model_id: str) -> Matcher:
        if model_id not in BUILTIN:
            with database.reading() as connection:  # Any process may have deleted it.
                if not models.existing(connection, [model_id]):
                    raise ModelGoneError(f"There is no model {model_id!r} any more. Use another.")
        with locks.setdefault(model_id, threading.Lock()):
            return cached(model_id)

    return matcher


def _load_matcher(database: Database, extractor: Extractor, model_id: str) -> Matcher:
    if model_id in BUILTIN:
        return BUILTIN[model_id]()
    with database.reading() as connection:
        saved = models.files(connection, model_id)
    if saved is None:
        raise IncompatibleModelError(
            f"This release does not have the built-in model {model_id}. "
            "Switch the gallery to another model."
        )
    return made_safe(database, extractor, model_id, load(saved))
