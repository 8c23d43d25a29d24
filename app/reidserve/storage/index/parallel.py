"""Spreading the steps of a lone search that wait for memory or the database over idle cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import faiss
import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Halves
from reidserve.host import priority
from reidserve.host.cores import thread_count
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import descriptors

Item = TypeVar("Item")
Result = TypeVar("Result")

LEAST_SPLIT_READ = 64
"""Reading fewer vectors is not worth a second thread and transaction."""

_pool = ThreadPoolExecutor(thread_count(), "index", faiss.omp_set_num_threads, (1,))


def _has_idle_cores() -> bool:
    return thread_count() > 1 and priority.is_alone()


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` of each of one or more items. The calling thread does the first itself."""
    others = (_pool.map if _has_idle_cores() else map)(work, items[1:])
    return [work(items[0]), *others]


def read_vectors(
    database: Database, connection: sa.Connection, reduction_id: str, image_ids: list[int]
) -> Halves:
    """`descriptors.read`, with half of a long list read in a second transaction."""
    if len(image_ids) < LEAST_SPLIT_READ or not _has_idle_cores():
        return descriptors.read(connection, reduction_id, image_ids)
    middle = len(image_ids) // 2

    def second_half() -> Halves:
        with database.reading() as other:
            return descriptors.read(other, reduction_id, image_ids[middle:])

    pending = _pool.submit(second_half)
    first = descriptors.read(connection, reduction_id, image_ids[:middle])
    # The second transaction is later, so it lacks any vector that was deleted in between.
    with suppress(KeyError):
        return np.concatenate([first, pending.result()])
    return descriptors.read(connection, reduction_id, image_ids)
