"""A set of labelled crops, wherever they are kept."""

from collections.abc import Sequence
from dataclasses import dataclass

from reidserve.arrays import Ints, Pixels
from reidserve.datasets.labels import Labels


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
