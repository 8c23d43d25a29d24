"""From an empty folder to a service that answers at full speed."""

import fcntl
import gc
import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import sqlalchemy as sa
from alembic.util import CommandError

from reidserve.errors import IncompatibleModelError, ReidError
from reidserve.matching.builtin import BUILTIN, day_one_model
from reidserve.service.access import key_file
from reidserve.service.context import Context
from reidserve.service.errors import NotFoundError, NotReadyError
from reidserve.service.jobs.queue import migrate_queue
from reidserve.service.models import warm_up
from reidserve.service.models.handover import IndexPrebuilder
from reidserve.service.runtime.housekeeping import housekeeping
from reidserve.service.runtime.threads import POLL_SECONDS, limit_this_thread, repeating
from reidserve.service.search import search
from reidserve.service.search.answering import Query
from reidserve.service.search.index_refresh import IndexRefresher
from reidserve.settings import Settings, make_key_file
from reidserve.storage.engine import data_folder
from reidserve.storage.engine.database import Database, lock
from reidserve.storage.galleries import galleries
from reidserve.storage.index.vector_index import compile_kernels
from reidserve.storage.models import models

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 30


def prepare(settings: Settings, serving: bool = True) -> None:
    """Make the data folder, the schema and a server's key, and record the built-in models.

    Any number of processes may do so at once.
    """
    with _prepared_data_dir(settings):
        if serving:
            make_key_file(settings)
        try:
            with closing(Database(settings.resolved_database_url)) as database:
                database.migrate()
                migrate_queue(database)
                _record_builtin_models(database)
                if serving and not database.is_sqlite:
                    key_file.share(settings, database)
        except (sa.exc.ArgumentError, sa.exc.DBAPIError, CommandError) as error:
            cause = str(error).splitlines()[0]
            raise ReidError(
                f"The database cannot be opened: {cause}. Check the data folder and "
                "REID_DATABASE_URL, and that no later release has upgraded the database."
            ) from error


@contextmanager
def _prepared_data_dir(settings: Settings) -> Iterator[None]:
    """Make the data folder, for its owner's eyes only. Processes take turns at the block."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (settings.data_dir / "start.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        data_folder.make_private(settings.data_dir)
        yield


def _record_builtin_models(database: Database) -> None:
    with database.writing() as connection:
        lock(connection, "models")
        for model_id, make in BUILTIN.items():
            if models.by_id(connection, model_id) is None:
                models.add(connection, model_id, make().provenance)


class WarmUp:
    """Loads the networks, compiles the kernels, fills the indexes and keeps them up to date."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._refresher = IndexRefresher(context)
        self._not_ready_reason: str | None = "The service is warming up. Try again shortly."

    def check(self) -> None:
        """Raise the reason why the service is not ready, if there is one."""
        if reason := self._not_ready_reason:
            raise NotReadyError(reason)

    def attempt(self) -> bool:
        """Warm up once, and say whether that worked."""
        try:
            self._warm()
        except ReidError as error:
            logger.error("Not ready: %s", error)
            self._not_ready_reason = str(error)
        except Exception:
            logger.exception("The warm-up failed")
            self._not_ready_reason = "The warm-up failed. The server's log has the cause."
        else:
            logger.info("Ready")
            self._not_ready_reason = None
        return self._not_ready_reason is None

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Keep trying while the block runs, since missing weights may turn up."""
        stopped = threading.Event()

        def retry_until_ready() -> None:
            limit_this_thread()
            while not self.attempt() and not stopped.wait(_RETRY_SECONDS):
                pass

        threading.Thread(target=retry_until_ready, name="warm-up", daemon=True).start()
        try:
            with (
                repeating(self._refresher.refresh, POLL_SECONDS),
                repeating(IndexPrebuilder(self._context).prepare, POLL_SECONDS),
                housekeeping(self._context),
            ):
                yield
        finally:
            stopped.set()

    def _warm(self) -> None:
        context = self._context
        warm_up.load_model(context, day_one_model(context.settings.research_weights))
        compile_kernels()
        self._refresher.refresh()
        with context.database.reading() as connection:
            known = galleries.every(connection)
        for gallery in {gallery.model_id: gallery for gallery in known}.values():
            # The refresher has logged a model that cannot be loaded.
            with suppress(IncompatibleModelError, NotFoundError):
                query = Query(top_k=1)
                search.search_crops(context, gallery.name, [warm_up.drawn_probe()], query)
        # A full collection would stall a search while it walks all that the imports have made.
        gc.freeze()
