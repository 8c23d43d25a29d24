"""A folder or zip file as a data set."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import overload

import numpy as np

from reidserve.arrays import Ints, Pixels
from reidserve.datasets.dataset import Dataset, FixedSplit
from reidserve.datasets.labels import UNKNOWN, Labels
from reidserve.datasets.layouts import Record, list_images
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


def _dataset(paths: Sequence[str], read: Callable[[str], bytes]) -> Dataset:
    listing = list_images(paths)
    records, skipped = [], list(listing.skipped)
    for record in listing.records:
        try:
            decode(read(record.path))
        except (BadImageError, OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            skipped.append(f"{record.path}: {error}")
        else:
            records.append(record)
    if not records:
        raise BadDatasetError(f"No image could be read. The last was {skipped[-1]}")
    labels = Labels.of(
        _numbered([record.identity for record in records]),
        _numbered([record.camera for record in records]),
    )
    crops = _Crops([record.path for record in records], read)
    return Dataset(listing.layout, crops, labels, _fixed_split(records), tuple(skipped))


@contextmanager
def open_dataset(path: Path) -> Iterator[Dataset]:
    """Read a folder or zip in a known layout. Files that cannot be decoded are skipped."""
    if path.is_dir():
        files = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
        yield _dataset(files, lambda name: (path / name).read_bytes())
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield _dataset([e.filename for e in archive.infolist() if not e.is_dir()], archive.read)
    else:
        raise BadDatasetError(f"{path} is neither a folder nor a zip file.")
