"""A folder or an archive as a data set."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from reidserve.arrays import Ints, Pixels
from reidserve.datasets.dataset import Dataset, FixedSplit, LazyCrops
from reidserve.datasets.importing.batches import list_import
from reidserve.datasets.importing.options import DEFAULT_OPTIONS, ImportOptions
from reidserve.datasets.importing.sources import Files, open_path
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.datasets.records import ImageLabels, Record
from reidserve.errors import BadDatasetError, BadImageError
from reidserve.imaging.decode import decode


def _numbered(values: Sequence[str | None]) -> Ints:
    numbers = {value: n for n, value in enumerate(sorted({v for v in values if v is not None}))}
    return np.array([UNKNOWN if value is None else numbers[value] for value in values], np.int64)


def _fixed_split(records: Sequence[Record]) -> FixedSplit | None:
    subsets = np.array([record.subset for record in records])
    parts = [np.flatnonzero(subsets == name) for name in ("train", "probe", "gallery")]
    return FixedSplit(*parts) if all(len(part) for part in parts) else None


def _dataset(files: Files, options: ImportOptions) -> Dataset:
    def load(record: Record) -> Pixels:
        return decode(files[record.path].read())

    listing = list_import(files, options, sheets=False)
    records, skipped = [], [str(each) for each in listing.skipped]
    for record in listing.records:
        if record.labels == ImageLabels():
            skipped.append(f"{record.path}: in no person's folder")
            continue
        try:
            load(record)
        except (BadImageError, BadDatasetError) as error:
            skipped.append(f"{record.path}: {error}")
        else:
            records.append(record)
    if not records:
        cause = f"No labelled image could be read. The last was {skipped[-1]}."
        raise BadDatasetError(" ".join([cause, *listing.notes]))
    labels = Labels.of(
        _numbered([record.labels.identity for record in records]),
        _numbered([record.labels.camera for record in records]),
    )
    crops = LazyCrops(lambda image: load(records[image]), range(len(records)))
    return Dataset(listing.layout, crops, labels, _fixed_split(records), tuple(skipped))


@contextmanager
def open_dataset(path: Path, options: ImportOptions = DEFAULT_OPTIONS) -> Iterator[Dataset]:
    """Read a folder, zip or tar by its paths. Files that cannot be decoded are skipped."""
    with open_path(path, options.encoding) as files:
        yield _dataset(files, options)
