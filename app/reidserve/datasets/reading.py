"""A folder or an archive as a data set."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import overload

import numpy as np

from reidserve.arrays import Ints, Pixels
from reidserve.datasets.dataset import Dataset, FixedSplit
from reidserve.datasets.importing.batches import list_import
from reidserve.datasets.importing.options import ImportOptions
from reidserve.datasets.importing.sources import Files, open_path
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.datasets.records import ImageLabels, Record
from reidserve.errors import BadDatasetError, BadImageError
from reidserve.imaging.decode import decode


class _Crops(Sequence[Pixels]):
    """Files that are decoded when asked for."""

    def __init__(self, paths: Sequence[str], read: Callable[[str], bytes]) -> None:
        self._paths, self._read = paths, read

    def __len__(self) -> int:
        return len(self._paths)

    @overload
    def __getitem__(self, index: int) -> Pixels: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Pixels]: ...
    def __getitem__(self, index: int | slice) -> Pixels | Sequence[Pixels]:
        if isinstance(index, slice):
            return _Crops(self._paths[index], self._read)
        return decode(self._read(self._paths[index]))


def _numbered(values: Sequence[str | None]) -> Ints:
    numbers = {value: n for n, value in enumerate(sorted({v for v in values if v is not None}))}
    return np.array([UNKNOWN if value is None else numbers[value] for value in values], np.int64)


def _fixed_split(records: Sequence[Record]) -> FixedSplit | None:
    subsets = np.array([record.subset for record in records])
    parts = [np.flatnonzero(subsets == name) for name in ("train", "probe", "gallery")]
    return FixedSplit(*parts) if all(len(part) for part in parts) else None


def _dataset(files: Files, options: ImportOptions) -> Dataset:
    def read(path: str) -> bytes:
        return files[path].read()

    listing = list_import(files, options, sheets=False)
    records, skipped = [], [str(each) for each in listing.skipped]
    for record in listing.records:
        if record.labels == ImageLabels():
            skipped.append(f"{record.path}: in no person's folder")
            continue
        try:
            decode(read(record.path))
        except (BadImageError, BadDatasetError) as error:
            skipped.append(f"{record.path}: {error}")
        else:
            records.append(record)
    if not records:
        raise BadDatasetError(
            " ".join(
                [f"No labelled image could be read. The last was {skipped[-1]}.", *listing.notes]
            )
        )
    labels = Labels.of(
        _numbered([record.labels.identity for record in records]),
        _numbered([record.labels.camera for record in records]),
    )
    crops = _Crops([record.path for record in records], read)
    return Dataset(listing.layout, crops, labels, _fixed_split(records), tuple(skipped))


@contextmanager
def open_dataset(path: Path, options: ImportOptions | None = None) -> Iterator[Dataset]:
    """Read a folder, zip or tar by its paths. Files that cannot be decoded are skipped."""
    options = options or ImportOptions()
    with open_path(path, options.encoding) as files:
        yield _dataset(files, options)
