"""The audit log's entries. They hold ids and counts, and no person's name."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from reidserve.actions import Action
from reidserve.records.privacy import AuditEntry
from reidserve.storage.paging import Page, PageRequest, read_page
from reidserve.storage.scope import GalleryScope
from reidserve.storage.tables import audit_entries as entries


@dataclass(frozen=True)
class Event:
    """An entry that has no id yet. Spool files hold these as JSON, so keep the fields' names."""

    action: Action
    actor: str
    gallery: str | None
    request_id: str | None
    details: dict[str, Any]
    created_at: datetime


@dataclass(frozen=True)
class AuditFilters:
    action: Action | None = None
    actor: str | None = None
    gallery: str | None = None
    since: datetime | None = None
    before: datetime | None = None


def add(connection: sa.Connection, events: Sequence[Event]) -> None:
    connection.execute(entries.insert(), [vars(event) for event in events])


def is_stored(connection: sa.Connection, event: Event) -> bool:
    """Whether an entry has the event's time, request and action."""
    same_moment = sa.select(entries.c.request_id, entries.c.action)
    found = connection.execute(same_moment.filter_by(created_at=event.created_at))
    return (event.request_id, event.action) in found.all()


def page(
    connection: sa.Connection,
    request: PageRequest,
    filters: AuditFilters,
    within: GalleryScope = None,
) -> Page[AuditEntry]:
    query = entries.select()
    for name in ("action", "actor", "gallery"):
        if value := getattr(filters, name):
            query = query.where(entries.c[name] == value)
    if filters.since:
        query = query.where(entries.c.created_at >= filters.since)
    if filters.before:
        query = query.where(entries.c.created_at < filters.before)
    if within is not None:
        query = query.where(entries.c.gallery.in_(within) | (entries.c.action == "entries_lost"))
    return read_page(connection, query, entries.c.id, AuditEntry, request)


def older_than(connection: sa.Connection, moment: datetime, most: int) -> list[int]:
    query = sa.select(entries.c.id).where(entries.c.created_at < moment)
    return list(connection.scalars(query.order_by(entries.c.created_at).limit(most)))


def delete(connection: sa.Connection, ids: Sequence[int]) -> None:
    connection.execute(entries.delete().where(entries.c.id.in_(ids)))
