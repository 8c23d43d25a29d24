"""The vector of each image under each reduction that has described it."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Halves
from reidserve.storage.id_lists import ByIds
from reidserve.storage.tables import descriptors, images

_STORED = np.dtype("<f2")
_ADD = descriptors.insert()
_VECTORS = ByIds(
    sa.select(descriptors.c.image_id, descriptors.c.vector).where(
        descriptors.c.reduction_id == sa.bindparam("reduction")
    ),
    descriptors.c.image_id,
)


def add(
    connection: sa.Connection, reduction_id: str, image_ids: Sequence[int], vectors: Halves
) -> None:
    """Store (images, dimension) vectors for one or more images that have none yet."""
    rows = [
        {"image_id": image_id, "reduction_id": reduction_id, "vector": vector.tobytes()}
        for image_id, vector in zip(image_ids, vectors.astype(_STORED), strict=True)
    ]
    connection.execute(_ADD, rows)


def add_missing(
    connection: sa.Connection, reduction_id: str, image_ids: Sequence[int], vectors: Halves
) -> None:
    """Like `add`, but skip images that have a vector or are gone. Hold their galleries' locks."""
    query = sa.select(images.c.id).where(images.c.id.in_(image_ids), _lacks(reduction_id))
    wanted = np.isin(image_ids, connection.scalars(query).all())
    if wanted.any():
        add(connection, reduction_id, np.array(image_ids)[wanted].tolist(), vectors[wanted])


def read(connection: sa.Connection, reduction_id: str, image_ids: Sequence[int]) -> Halves:
    """The (images, dimension) vectors of one or more images, in the order asked for."""
    rows = _VECTORS.rows(connection, image_ids, reduction=reduction_id)
    stored = {row[0]: row[1] for row in rows}
    joined = bytearray().join([stored[image_id] for image_id in image_ids])
    return np.frombuffer(joined, _STORED).reshape(len(image_ids), -1)


def undescribed(
    connection: sa.Connection, gallery_ids: Sequence[int], reduction_id: str
) -> list[int]:
    """The ids of the galleries' images that have no vector under the reduction."""
    query = sa.select(images.c.id).where(images.c.gallery_id.in_(gallery_ids), _lacks(reduction_id))
    return list(connection.scalars(query.order_by(images.c.id)))


def _lacks(reduction_id: str) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(
        descriptors.c.image_id == images.c.id, descriptors.c.reduction_id == reduction_id
    )
