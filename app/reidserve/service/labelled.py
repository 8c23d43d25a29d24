"""Galleries' labelled images as a data set."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, overload

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Ints, Pixels
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.service.context import Context
from reidserve.service.errors import NotFoundError
from reidserve.service.intake import decode_accepted
from reidserve.storage import galleries, images
from reidserve.storage.images import Image


@dataclass(frozen=True)
class Labelled:
    dataset: Dataset
    identity_ids: dict[int, set[int]]
    """The stored identities behind each person of the data set."""
    gallery_ids: Ints

    def of(self, gallery_ids: Sequence[int]) -> Dataset:
        """The data set, with labels on these galleries' images only."""
        labels = self.dataset.labels
        person = np.where(np.isin(self.gallery_ids, gallery_ids), labels.person, UNKNOWN)
        return replace(self.dataset, labels=replace(labels, person=person))


@contextmanager
def labelled_images(
    context: Context,
    gallery_ids: Sequence[int],
    shared_identities: bool = False,
    also: Sequence[int] = (),
) -> Iterator[Labelled]:
    """The images as they are now, whatever is relabelled or deleted while the block runs.

    The galleries in `also` are read too, and need not exist any more. The files are copied to one
    that has no name and ends with the block: a transaction that lasted as long as a training would
    keep everything that is erased meanwhile in the database's log.
    """
    with tempfile.TemporaryFile(dir=context.settings.data_dir) as spool:
        with context.database.reading() as connection:
            name = ", ".join(_gallery_name(connection, gallery_id) for gallery_id in gallery_ids)
            records = images.labelled(connection, [*gallery_ids, *also])
            spans = [
                (spool.tell(), spool.write(images.content(connection, image.id)))
                for image in records
            ]
        spool.flush()
        labels = _labels(records, shared_identities)
        identity_ids = defaultdict(set)
        for person, image in zip(labels.person.tolist(), records, strict=True):
            if image.identity_id is not None:
                identity_ids[person].add(image.identity_id)
        crops = _StoredCrops(spool, spans)
        owners = np.array([image.gallery_id for image in records], np.int64)
        yield Labelled(Dataset(name, crops, labels), dict(identity_ids), owners)


def _gallery_name(connection: sa.Connection, gallery_id: int) -> str:
    if gallery := galleries.by_id(connection, gallery_id):
        return gallery.name
    raise NotFoundError("A gallery was deleted before this job could read it. Start a new job.")


def _labels(records: Sequence[Image], shared_identities: bool) -> Labels:
    moments = (image.captured_at for image in records)
    return Labels(
        person=_codes(
            image.identity if shared_identities else image.identity_id for image in records
        ),
        camera=_codes(image.camera for image in records),
        track=_codes(
            None if image.track_id is None else (image.gallery_id, image.camera, image.track_id)
            for image in records
        ),
        seconds=np.array([moment.timestamp() if moment else np.nan for moment in moments]),
    )


def _codes(values: Iterable[Hashable]) -> Ints:
    codes: dict[Hashable, int] = {}
    coded = [UNKNOWN if value is None else codes.setdefault(value, len(codes)) for value in values]
    return np.array(coded, np.int64)


class _StoredCrops(Sequence[Pixels]):
    """Reads and decodes an image when it is asked for."""

    def __init__(self, spool: IO[bytes], spans: Sequence[tuple[int, int]]) -> None:
        self._spool = spool
        self._spans = spans

    def __len__(self) -> int:
        return len(self._spans)

    @overload
    def __getitem__(self, place: int) -> Pixels: ...

    @overload
    def __getitem__(self, place: slice) -> Sequence[Pixels]: ...

    def __getitem__(self, place: int | slice) -> Pixels | Sequence[Pixels]:
        if isinstance(place, slice):
            return _StoredCrops(self._spool, self._spans[place])
        start, size = self._spans[place]
        return decode_accepted(os.pread(self._spool.fileno(), size, start))
