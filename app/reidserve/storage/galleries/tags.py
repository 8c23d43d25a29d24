"""Finding images by the entries of their metadata."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Ints
from reidserve.storage.tables import image_tags


def add(connection: sa.Connection, tagged: Iterable[tuple[int, Mapping[str, Any] | None]]) -> None:
    rows = [
        {"image_id": image_id, "digest": digest}
        for image_id, metadata in tagged
        for digest in digests(metadata or {})
    ]
    if rows:
        connection.execute(image_tags.insert(), rows)


def replace(connection: sa.Connection, image_id: int, metadata: Mapping[str, Any] | None) -> None:
    connection.execute(image_tags.delete().filter_by(image_id=image_id))
    add(connection, [(image_id, metadata)])


def image_ids(
    connection: sa.Connection,
    wanted: Sequence[bytes],
    after: int = 0,
    among: sa.Select[Any] | None = None,
) -> Ints:
    """The images of any gallery that have every digest: those `among` some, or past an id."""
    query = (
        sa.select(image_tags.c.image_id)
        .where(image_tags.c.digest.in_(wanted))
        .where(image_tags.c.image_id > after if among is None else image_tags.c.image_id.in_(among))
        .group_by(image_tags.c.image_id)
        .having(sa.func.count() == len(wanted))
    )
    return np.fromiter(connection.scalars(query), np.int64)


def digests(metadata: Mapping[str, Any]) -> tuple[bytes, ...]:
    """A 16-byte hash of each key and its value."""
    entries = json.loads(json.dumps(metadata), parse_float=_number).items()
    texts = (json.dumps(entry, sort_keys=True) for entry in entries)
    return tuple(hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts)


def _number(text: str) -> float:
    """JSON has one kind of number, so 2.0 is 2."""
    number = float(text)
    return int(number) if number.is_integer() else number
