"""Refreshing a server's indexes in the background, so that no search has much to catch up on."""

import logging
from contextlib import suppress

from reidserve.errors import IncompatibleModelError
from reidserve.service.context import Context
from reidserve.service.errors import ModelGoneError
from reidserve.storage.galleries import galleries
from reidserve.storage.index.gallery_index import StaleIndexError
from reidserve.storage.index.indexes import Key
from reidserve.storage.models import switches

logger = logging.getLogger(__name__)


class IndexRefresher:
    """Keeps an up-to-date index for each gallery, and drops those that no gallery needs."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._unusable: set[str] = set()

    def refresh(self) -> None:
        context = self._context
        prune(context)
        with context.database.reading() as connection:
            known = galleries.every(connection)
        for gallery in sorted(known, key=lambda gallery: gallery.model_id):
            key = gallery.id, gallery.model_id
            index = context.indexes.held(key)
            if gallery.model_id in self._unusable or (
                index and index.maintained_revision == gallery.revision
            ):
                continue
            try:
                maintain(context, key)
            except IncompatibleModelError as error:
                # The other galleries can be served, and this one is repaired through the API.
                logger.warning("Gallery %s cannot be searched: %s", gallery.id, error)
                self._unusable.add(gallery.model_id)


def maintain(context: Context, key: Key) -> None:
    with suppress(StaleIndexError, ModelGoneError):  # It has switched, and the model may be gone.
        matcher = context.matcher(key[1])
        context.indexes.of(key, matcher).maintain(matcher)


def prune(context: Context) -> None:
    """Drop the indexes, and their files, of deleted galleries and of models no longer in use."""

    def wanted() -> set[Key]:
        with context.database.reading() as connection:
            coming = switches.indexable(connection)
            return coming | {(each.id, each.model_id) for each in galleries.every(connection)}

    context.indexes.prune(wanted)
