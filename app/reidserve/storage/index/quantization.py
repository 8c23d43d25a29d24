"""Index vectors stored as one byte a number, which takes a quarter of the memory and scan time.

An index vector is some directions followed by a bias. Each row is scaled by its own largest
direction. Unlike faiss's scalar quantizer this needs no training, so late rows are as exact as
early ones.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Floats, Halves, Ints
from reidserve.storage.index.selection import Projection

Rows = NDArray[np.void]
"""One `row_type` record an image, (images,). It is laid out the same in memory and on disk."""

_FETCHED_TOGETHER = 32


def row_type(dimension: int, term_count: int = 0) -> np.dtype[np.void]:
    """The record for vectors of this length. Its size is a whole number of 64-bit words."""
    padding = (1 - dimension - 4 * term_count) % 8
    codes = [("codes", "i1", (dimension - 1,)), ("padding", "i1", (padding,))]
    numbers = [("scale", "<f4"), ("bias", "<f4"), ("terms", "<f4", (term_count,))]
    image = [("id", "<i8"), ("created", "<f8")]  # The time is in seconds since 1970.
    return np.dtype([*codes, *numbers, *image, ("checksum", "<u8")])


def project(projection: Projection, stored: Halves) -> Rows:
    """Rows for stored descriptors, (images, descriptor dimension)."""
    terms = projection.terms(stored)
    return quantize(projection.index_vectors(stored, terms), terms)


def quantize(vectors: Floats, terms: Floats | None = None) -> Rows:
    """Rows for (images, dimension) vectors. The id, time and checksum are left at zero.

    The images' own terms, (images, term count), are kept exactly.
    """
    terms = vectors[:, :0] if terms is None else terms
    rows = np.zeros(len(vectors), row_type(vectors.shape[1], terms.shape[1]))
    rows["terms"], directions = terms, vectors[:, :-1]
    rows["scale"] = np.maximum(np.abs(directions).max(axis=1, initial=0) / 127, 1e-30)
    rows["codes"], rows["bias"] = np.rint(directions / rows["scale"][:, None]), vectors[:, -1]
    return rows


def dequantize(rows: Rows) -> Floats:
    """The (images, dimension) vectors, each direction to within half of its row's scale."""
    return np.column_stack([rows["codes"] * rows["scale"][:, None], rows["bias"]])


def inner_products(rows: Rows, query: Floats, chosen: Ints) -> Floats:
    """The score of a (dimension,) query with each of the chosen rows, (chosen,)."""
    # The kernel uses SIMD only on a contiguous array, so it gets whole records. Codes come first.
    records = rows.view(np.int8).reshape(len(rows), rows.itemsize)
    # Zeros round the loop up to whole SIMD steps. They meet the 32 or more bytes after the codes.
    directions = np.zeros(-(-(len(query) - 1) // 32) * 32, np.float32)
    directions[: len(query) - 1] = query[:-1]
    scales, biases, weight = rows["scale"], rows["bias"], np.float32(query[-1])
    return np.asarray(_inner_products(records, scales, biases, directions, weight, chosen))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _inner_products(
    records: NDArray[np.int8],
    scales: Floats,
    biases: Floats,
    directions: Floats,
    bias_weight: np.float32,
    chosen: Ints,
) -> Floats:
    scores = np.zeros(len(chosen), np.float32)
    for start in range(0, len(chosen), _FETCHED_TOGETHER):
        places = range(start, min(start + _FETCHED_TOGETHER, len(chosen)))
        # Touch each cache line first, so that scattered rows come from memory side by side.
        for place in places:
            row, touched = chosen[place], 0
            for column in range(0, records.shape[1], 64):
                touched += records[row, column]
            scores[place] = touched
        for place in places:
            row = chosen[place]
            codes, total = records[row], np.float32(0)
            for direction in range(len(directions)):
                total += np.float32(codes[direction]) * directions[direction]
            scores[place] = total * scales[row] + biases[row] * bias_weight
    return scores
