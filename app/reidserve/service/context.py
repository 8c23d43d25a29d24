"""What one process holds in order to serve requests or run jobs."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

from reidserve.cues.extractor import Extractor
from reidserve.host.cores import thread_count
from reidserve.host.priority import mark_as_bulk
from reidserve.matching.matcher import Matcher
from reidserve.service.jobs.queue import JobQueue
from reidserve.service.model_cache import ModelCache
from reidserve.settings import Settings
from reidserve.storage.audit.audit_spool import AuditSpool
from reidserve.storage.engine.database import Database
from reidserve.storage.index.indexes import Indexes
from reidserve.video.detection import Detector


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    extractor: Extractor
    detector: Detector
    detection_threads: ThreadPoolExecutor
    matcher: Callable[[str], Matcher]
    """Gives the model of an id, from `model_cache`."""
    model_cache: ModelCache
    indexes: Indexes
    queue: JobQueue
    audit_spool: AuditSpool


@contextmanager
def open_context(settings: Settings, wait_for_database: bool = False) -> Iterator[Context]:
    """Connect to a database that `startup.prepare` has set up."""
    url = settings.resolved_database_url
    with (
        closing(Database(url, settings.lease_seconds, wait_for_database)) as database,
        closing(AuditSpool(database, settings.data_dir / "audit")) as audit_spool,
    ):
        extractor = Extractor(settings.sources)
        model_cache = ModelCache(database, extractor, settings.loaded_models)
        yield Context(
            settings=settings,
            database=database,
            extractor=extractor,
            detector=Detector(settings.sources, settings.detector_confidence),
            detection_threads=ThreadPoolExecutor(thread_count(), "detection", mark_as_bulk),
            matcher=model_cache.get,
            model_cache=model_cache,
            indexes=Indexes(database, settings.data_dir / "indexes"),
            queue=JobQueue(database),
            audit_spool=audit_spool,
        )
