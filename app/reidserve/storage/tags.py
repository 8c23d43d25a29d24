"""Finding images by the entries of their metadata."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Ints
from reidserve.storage.tables import image_tags


def add(connection: sa.Connection, tagged: Iterable[tuple[int, Mapping[str, Any] | None]]) -> None:
    rows = [
        {"image_id": image_id, "digest": digest}
        for image_id, metadata in tagged
        for digest in _digests(metadata or {})
    ]
    if rows:
        connection.execute(image_tags.insert(), rows)


def replace(connection: sa.Connection, image_id: int, metadata: Mapping[str, Any] | None) -> None:
    connection.execute(image_tags.delete().filter_by(image_id=image_id))
    add(connection, [(image_id, metadata)])


def holders(connection: sa.Connection, entries: Mapping[str, Any]) -> Ints:
    """The ids of the images, of any gallery, whose metadata holds every one of the entries."""
    query = (
        sa.select(image_tags.c.image_id)
        .where(image_tags.c.digest.in_(_digests(entries)))
        .group_by(image_tags.c.image_id)
        .having(sa.func.count() == len(entries))
    )
    return np.fromiter(connection.scalars(query), np.int64)


def _digests(metadata: Mapping[str, Any]) -> list[bytes]:
    entries = json.loads(json.dumps(metadata), parse_float=_number).items()
    texts = (json.dumps(entry, sort_keys=True) for entry in entries)
    return [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]


def _number(text: str) -> float:
    """JSON has one kind of number, so 2.0 is 2."""
    number = float(text)
    return int(number) if number.is_integer() else number
