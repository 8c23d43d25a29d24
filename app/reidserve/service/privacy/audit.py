"""Who searched, exported, deleted or changed a key, and when."""

from typing import Any

import sqlalchemy as sa

from reidserve.actions import Action
from reidserve.records.privacy import AuditEntry
from reidserve.service.context import Context
from reidserve.service.runtime import timing
from reidserve.storage.audit import audit
from reidserve.storage.audit.audit import AuditFilters, Event
from reidserve.storage.paging import Page, PageRequest
from reidserve.storage.scope import GalleryScope
from reidserve.storage.tables import now

FLUSH_SECONDS = 5
"""How often the spool is stored. Each commit empties the caches of SQLite's readers."""


def record(
    connection: sa.Connection, action: Action, gallery: str | None = None, **details: Any
) -> None:
    """Record a change in the transaction that makes it."""
    audit.add(connection, [_event(action, gallery, details)])


def note(context: Context, action: Action, gallery: str | None = None, **details: Any) -> None:
    """Record a request that only reads. This neither fails nor waits for the database."""
    context.audit_spool.note(_event(action, gallery, details))


def page(
    context: Context, request: PageRequest, filters: AuditFilters, within: GalleryScope = None
) -> Page[AuditEntry]:
    context.audit_spool.flush()
    with context.database.reading() as connection:
        return audit.page(connection, request, filters, within)


def _event(action: Action, gallery: str | None, details: dict[str, Any]) -> Event:
    if trace := timing.current.get():
        return Event(action, trace.actor, gallery, trace.request_id, details, now())
    return Event(action, "server", gallery, None, details, now())
