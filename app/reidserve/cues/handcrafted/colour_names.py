"""Salient colour names (paper 3.3.1; Yang et al., 2014): how likely each name is for a colour."""

from functools import cache
from pathlib import Path

import numba
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Floats
from reidserve.host.caches import built_once

NAMES = {
    "black": (0, 0, 0),
    "silver": (192, 192, 192),
    "grey": (128, 128, 128),
    "white": (255, 255, 255),
    "maroon": (128, 0, 0),
    "red": (255, 0, 0),
    "purple": (128, 0, 128),
    "fuchsia": (255, 0, 255),
    "green": (0, 128, 0),
    "lime": (0, 255, 0),
    "olive": (128, 128, 0),
    "yellow": (255, 255, 0),
    "navy": (0, 0, 128),
    "blue": (0, 0, 255),
    "teal": (0, 128, 128),
    "aqua": (0, 255, 255),
}
"""The 16 basic HTML colours."""

SALIENT = 5
"""K: a colour is shared between this many of its nearest names."""

LEVELS, CELL_SIDE = 32, 8

_COUNT = len(NAMES)
_TABLE_SHAPE = (LEVELS, LEVELS, LEVELS, _COUNT)
_PALETTE = np.array(list(NAMES.values()), np.int32)
_CELL_COLOURS = CELL_SIDE**3
_OFFSETS = np.indices((CELL_SIDE,) * 3, np.int32).reshape(3, -1)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _nearest_names(red: int, green: int) -> tuple[NDArray[np.int32], Floats]:
    """For a run of cells along blue, each colour's nearest names and their log probabilities.

    Both are (32, 5, 512), and the second is not normalised. A key holds a squared distance above a
    name's index, so that one branch-free insertion sorts both, with ties to the earlier name.
    """
    nearest = np.full((LEVELS, SALIENT, _CELL_COLOURS), 2**31 - 1, np.int32)
    exponents = np.empty(nearest.shape, np.float32)
    keys = np.empty(_CELL_COLOURS, np.int32)
    for blue in range(LEVELS):
        for name in range(_COUNT):
            keys[:] = name
            for channel, level in enumerate((red, green, blue)):
                corner = level * CELL_SIDE - _PALETTE[name, channel]
                for at in range(_CELL_COLOURS):
                    keys[at] += _COUNT * (corner + _OFFSETS[channel, at]) ** 2
            for rank in range(SALIENT):
                kept = nearest[blue, rank]
                for at in range(_CELL_COLOURS):
                    kept[at], keys[at] = min(kept[at], keys[at]), max(kept[at], keys[at])
        keys[:] = 0
        for rank in range(SALIENT):
            for at in range(_CELL_COLOURS):
                keys[at] += nearest[blue, rank, at] // _COUNT
        for rank in range(SALIENT):
            for at in range(_CELL_COLOURS):
                distance = nearest[blue, rank, at] // _COUNT
                exponents[blue, rank, at] = -(SALIENT - 1) * distance / (keys[at] - distance)
                nearest[blue, rank, at] %= _COUNT
    return nearest, exponents


@numba.njit(cache=True, nogil=True)
def _cell_means(names: NDArray[np.int32], probabilities: Floats) -> Floats:
    sums = np.zeros((LEVELS, _COUNT))
    for cell in range(LEVELS):
        for at in range(_CELL_COLOURS):
            for rank in range(SALIENT):
                sums[cell, names[cell, rank, at]] += probabilities[cell, rank, at]
    return (sums / _CELL_COLOURS).astype(np.float32)


@cache
def name_table() -> Floats:
    """The distribution over `NAMES` of each cell of 8×8×8 colours: (32, 32, 32, 16).

    A colour's five nearest names have p ∝ exp(−d / the mean of the other four d), where d is
    squared distance. A cell averages its 512 colours.
    """

    def read(table: Path | bytes) -> Floats:
        contents = table.read_bytes() if isinstance(table, Path) else table
        return np.frombuffer(bytearray(contents), np.float32).reshape(_TABLE_SHAPE)

    return built_once("colour-names", [Path(__file__).read_bytes()], _computed_table, read)


def _computed_table() -> bytes:
    table = np.empty(_TABLE_SHAPE, np.float32)
    for red, green in np.ndindex(LEVELS, LEVELS):
        names, exponents = _nearest_names(red, green)
        likelihoods = np.exp(exponents)
        table[red, green] = _cell_means(names, likelihoods / likelihoods.sum(axis=1, keepdims=True))
    return table.tobytes()
