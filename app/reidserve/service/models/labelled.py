"""Galleries' labelled images as a data set."""

import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import sqlalchemy as sa

from reidserve.arrays import Ints
from reidserve.datasets.dataset import Dataset, LazyCrops
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.matching.learning.sample import training_images
from reidserve.service.context import Context
from reidserve.service.errors import NotFoundError
from reidserve.service.ingest.intake import decode_accepted
from reidserve.storage.galleries import galleries, images
from reidserve.storage.galleries.images import Image


class ImageGoneError(Exception):
    """An image was deleted before it was copied. `Labelled.of` leaves it out from now on."""


@dataclass(frozen=True)
class Labelled:
    """A data set of stored images, oldest first, and the ids behind it."""

    dataset: Dataset
    identity_ids: dict[int, set[int]]
    """The stored identities behind each person of the data set."""
    cameras: list[str]
    """The name of each camera of the data set, by its number."""
    image_ids: Ints
    gallery_ids: Ints
    """The gallery of each image."""
    files: "_Files"

    def of(self, gallery_ids: Sequence[int]) -> Dataset:
        """The data set, with labels on these galleries' images only."""
        labels = self.dataset.labels
        kept = np.isin(self.gallery_ids, gallery_ids) & ~self.files.gone
        person = np.where(kept, labels.person, UNKNOWN)
        return replace(self.dataset, labels=replace(labels, person=person))


@contextmanager
def labelled_images(
    context: Context,
    gallery_ids: Sequence[int],
    shared_identities: bool = False,
    also: Sequence[int] = (),
    sampled: bool = False,
) -> Iterator[Labelled]:
    """The images as they are now, whatever is relabelled or deleted while the block runs.

    The files are copied to one that has no name and ends with the block: a transaction that lasted
    as long as a training would keep everything that is erased meanwhile in the database's log.

    If `sampled`, only those that training reads are copied now. The others, and those of the
    galleries in `also`, which need not exist any more, are copied if they are asked for.
    """
    with tempfile.TemporaryFile(dir=context.settings.data_dir) as spool:
        with context.database.reading() as connection:
            name = ", ".join(_gallery_name(connection, gallery_id) for gallery_id in gallery_ids)
            records = images.labelled(connection, [*gallery_ids, *also])
            labels = _labels(records, shared_identities)
            identity_ids = defaultdict(set)
            for person, image in zip(labels.person.tolist(), records, strict=True):
                if image.identity_id is not None:
                    identity_ids[person].add(image.identity_id)
            ids = [image.id for image in records]
            files = _Files(context, spool, ids)
            crops = LazyCrops(lambda place: decode_accepted(files.read(place)), range(len(ids)))
            dataset = Dataset(name, crops, labels)
            owners = np.array([image.gallery_id for image in records], np.int64)
            cameras = dict.fromkeys(each.camera for each in records if each.camera is not None)
            read = Labelled(
                dataset, dict(identity_ids), list(cameras), np.array(ids), owners, files
            )
            own = read.of(gallery_ids).labels
            needed = training_images(own) if sampled else np.flatnonzero(own.person != UNKNOWN)
            for place in needed.tolist():
                files.copy(connection, place)
        del records
        yield read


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
        track=_codes(image.track for image in records),
        seconds=np.array([moment.timestamp() if moment else np.nan for moment in moments]),
    )


def _codes(values: Iterable[Hashable]) -> Ints:
    """Number the distinct values from 0 as they first appear. None is `UNKNOWN`."""
    codes: dict[Hashable, int] = {}
    coded = [UNKNOWN if value is None else codes.setdefault(value, len(codes)) for value in values]
    return np.array(coded, np.int64)


class _Files:
    """Copies of the images' files in one temporary file, by their numbers in the data set."""

    def __init__(self, context: Context, spool: IO[bytes], ids: Sequence[int]) -> None:
        self.gone = np.zeros(len(ids), bool)
        self._database = context.database
        self._spool = spool
        self._ids = ids
        self._spans: dict[int, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def copy(self, connection: sa.Connection, place: int) -> None:
        try:
            content = images.content(connection, self._ids[place])
        except KeyError:
            self.gone = ~np.isin(self._ids, images.existing(connection, self._ids))
            self.gone[list(self._spans)] = False
            raise ImageGoneError from None
        self._spans[place] = self._spool.seek(0, os.SEEK_END), self._spool.write(content)

    def read(self, place: int) -> bytes:
        with self._lock:
            if place not in self._spans:
                with self._database.reading() as connection:
                    self.copy(connection, place)
            start, size = self._spans[place]
            self._spool.seek(start)
            return self._spool.read(size)
