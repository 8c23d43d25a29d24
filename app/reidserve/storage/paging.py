"""Keyset paging, which costs the same on every page and skips nothing when rows come and go.

The cursor is simply the last id, so a library such as sqlakeyset would add only its own bookmarks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

Record = TypeVar("Record")


@dataclass(frozen=True)
class PageRequest:
    cursor: int = 0
    limit: int = 100
    newest_first: bool = False


@dataclass(frozen=True)
class Page(Generic[Record]):
    items: list[Record]
    next_cursor: int | None


def read_page(
    connection: sa.Connection,
    query: sa.Select[Any],
    key: sa.Column[int],
    record: Callable[..., Record],
    request: PageRequest,
) -> Page[Record]:
    """One page of a query that selects `key`, with each row made into a record."""
    if request.cursor:
        query = query.where(key < request.cursor if request.newest_first else key > request.cursor)
    query = query.order_by(key.desc() if request.newest_first else key).limit(request.limit + 1)
    rows = connection.execute(query).mappings().all()
    shown = rows[: request.limit]
    next_cursor = shown[-1][key] if len(rows) > len(shown) else None
    return Page([record(**row) for row in shown], next_cursor)
