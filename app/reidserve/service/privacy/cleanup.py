"""Removing, in small batches, the rows that nothing can use any more."""

import threading
import time
from collections.abc import Callable
from functools import partial

from reidserve.matching.builtin import BUILTIN
from reidserve.service.context import Context
from reidserve.storage.engine import wipes
from reidserve.storage.galleries import changes, descriptor_cleanups, galleries, purging
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.models import lineage, models

_REQUEST_SECONDS = 45
"""A request leaves the rest to housekeeping before a proxy's usual timeout of a minute."""

_WIPE_SECONDS = 0.05
_REST_PER_WORK = 2
"""Seconds of rest for each second of work, since writers poll for SQLite's lock."""

_cleaning_requests: set[int] = set()
"""The threads of requests that are cleaning up. Housekeeping leaves their rests to writers."""


def clean_batch(context: Context) -> bool:
    """Do a batch of each cleanup that is due. False if there is no more to do."""
    if _cleaning_requests:
        return False
    with context.database.reading() as connection:
        deleted, switched = purging.waiting(connection), descriptor_cleanups.due(connection)
        every = galleries.every(connection)
        changed = [each for each in every if changes.droppable_through(connection, each)]
        unlinked = lineage.orphaned_models(connection)
    if unlinked:
        with context.database.writing() as connection:
            lineage.forget_models(connection, unlinked)
            wipes.request(connection)
    batches = [
        *(partial(_purge_batch, context, each) for each in deleted),
        *(partial(_descriptor_batch, context, each) for each in switched),
        *(partial(_drop_changes, context, each.id) for each in changed),
    ]
    return sum(_run_throttled(context, batch) for batch in batches) > 0


def purge_gallery(context: Context, gallery_id: int) -> None:
    """Remove a deleted gallery's rows, as far as a request can wait for that."""
    _repeat(context, [partial(_purge_batch, context, gallery_id)])


def clean_descriptors(context: Context) -> None:
    """Delete the unusable descriptors, as far as a request can wait for that."""
    with context.database.reading() as connection:
        due = descriptor_cleanups.due(connection)
    _repeat(context, [partial(_descriptor_batch, context, each) for each in due])


def _repeat(context: Context, batches: list[Callable[[], bool]]) -> None:
    """Run each kind of batch until it is done, or the request is out of time."""
    deadline = time.monotonic() + _REQUEST_SECONDS
    _cleaning_requests.add(threading.get_ident())
    try:
        for batch in batches:
            while time.monotonic() < deadline and _run_throttled(context, batch):
                pass
    finally:
        _cleaning_requests.remove(threading.get_ident())


def _run_throttled(context: Context, batch: Callable[[], bool]) -> bool:
    """Run a batch, and say whether more are to come.

    If so, wipe it at once, since writers wait for a wipe as long as the log is. Rest after each.
    """
    start = time.monotonic()
    if not batch():
        return False
    time.sleep(_REST_PER_WORK * (time.monotonic() - start))
    start = time.monotonic()
    wipes.run_pending(context.database, _WIPE_SECONDS)
    time.sleep(_REST_PER_WORK * (time.monotonic() - start))
    return True


def _purge_batch(context: Context, gallery_id: int) -> bool:
    with context.database.writing() as connection:
        return purging.purge_batch(connection, gallery_id)


def _descriptor_batch(context: Context, gallery_id: int) -> bool:
    """Delete a batch of descriptors that neither the gallery's model nor its previous one uses.

    A switch that starts meanwhile is safe: it looks for missing descriptors once more after it has
    taken the gallery's lock, and from then on no cleanup is due.
    """
    with context.database.reading() as connection:
        seen = galleries.by_id(connection, gallery_id)
    known = {each: _reduction_id(context, each) for each in _model_ids(seen)} if seen else {}
    with context.database.writing() as connection:
        locked = galleries.lock(connection, [gallery_id])
        if gallery_id not in descriptor_cleanups.due(connection):
            return False
        if locked and _model_ids(locked[0]) != known.keys():
            return True
        if not locked or known[locked[0].model_id] is None:
            descriptor_cleanups.finish(connection, gallery_id)
            return False
        kept = list(filter(None, known.values()))
        return descriptor_cleanups.clean_batch(connection, gallery_id, kept)


def _model_ids(gallery: Gallery) -> set[str]:
    return {gallery.model_id, gallery.previous_model_id or gallery.model_id}


def _reduction_id(context: Context, model_id: str) -> str | None:
    """The id of a model's reduction, or None for a model that this release lacks."""
    if model_id in BUILTIN:
        return context.matcher(model_id).reduction_id
    with context.database.reading() as connection:
        return models.reduction_id(connection, model_id)


def _drop_changes(context: Context, gallery_id: int) -> bool:
    with context.database.writing() as connection:
        for gallery in galleries.lock(connection, [gallery_id]):
            if through := changes.droppable_through(connection, gallery):
                changes.drop(connection, gallery_id, through)
                return True
    return False
