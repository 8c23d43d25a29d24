"""A set of labelled crops, wherever they are kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

from reidserve.arrays import Ints, Pixels
from reidserve.datasets.labels import Labels


@dataclass(frozen=True)
class LazyCrops(Sequence[Pixels]):
    """Crops that are read and decoded only when asked for."""

    load: Callable[[int], Pixels]
    """Gives the crop that has an image number."""
    images: range

    def __len__(self) -> int:
        return len(self.images)

    @overload
    def __getitem__(self, index: int) -> Pixels: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Pixels]: ...

    def __getitem__(self, index: int | slice) -> Pixels | Sequence[Pixels]:
        if isinstance(index, slice):
            return LazyCrops(self.load, self.images[index])
        return self.load(self.images[index])


@dataclass(frozen=True)
class FixedSplit:
    """The image numbers of a split that a data set's makers prescribe."""

    train: Ints
    probes: Ints
    gallery: Ints


@dataclass(frozen=True)
class Dataset:
    """Crops and their labels. `crops` may decode each image only when it is asked for."""

    name: str
    crops: Sequence[Pixels]
    labels: Labels
    fixed_split: FixedSplit | None = None
    skipped: tuple[str, ...] = ()
    """The files that were left out, each with its reason."""
