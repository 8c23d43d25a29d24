"""The grid of overlapping patches that cues C1 to C4 are counted on (paper 3.2.4).

Descriptors list patches row by row from the top, so a horizontal stripe of the image is a
contiguous slice of columns. Every count becomes log(1 + count), as in SCSP (Chen et al., 2016).
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from reidserve.arrays import Floats, Ints
from reidserve.imaging.geometry import HEIGHT, WIDTH

Codes = NDArray[np.uint8] | NDArray[np.uint16]
"""The histogram bin of each pixel."""

Counts = NDArray[np.uint8]


class Window(NamedTuple):
    """A sliding window of at most 255 pixels, so that a count fits in a byte."""

    height: int
    width: int
    row_step: int
    column_step: int


PATCH = Window(height=8, width=16, row_step=4, column_step=8)
ROWS = (HEIGHT - PATCH.height) // PATCH.row_step + 1
COLUMNS = (WIDTH - PATCH.width) // PATCH.column_step + 1

_LOG1P = np.log1p(np.arange(256)).astype(np.float32)


@numba.njit(cache=True, nogil=True)
def window_counts(codes: Codes, bins: int, window: Window) -> Counts:
    """Count codes below `bins` in every position of a window that lies wholly inside the image.

    (images, height, width, channels) becomes (images, rows, columns, channels, bins).
    """
    images, height, width, channels = codes.shape
    rows = (height - window.height) // window.row_step + 1
    columns = (width - window.width) // window.column_step + 1
    counts = np.zeros((images, rows, columns, channels, bins), np.uint8)
    for image, row, column, channel in np.ndindex(images, rows, columns, channels):
        histogram = counts[image, row, column, channel]
        patch = codes[image, row * window.row_step :, column * window.column_step :, channel]
        for y in range(window.height):
            for x in range(window.width):
                histogram[patch[y, x]] += 1
    return counts


@numba.njit(cache=True, nogil=True)
def _sparse_counts(codes: Codes, bins: int) -> tuple[Counts, NDArray[np.int32], Ints]:
    """The values, columns and row starts of the patch counts in compressed sparse row form."""
    # Each bin is written to the next free slot, which is taken only if the bin is occupied.
    # That needs one spare slot, and saves a branch that cannot be predicted.
    capacity = len(codes) * ROWS * COLUMNS * PATCH.height * PATCH.width + 1
    values, columns = np.empty(capacity, np.uint8), np.empty(capacity, np.int32)
    starts = np.zeros(len(codes) + 1, np.int64)
    used = 0
    for image in range(len(codes)):
        counts = window_counts(codes[image : image + 1], bins, PATCH).ravel()
        for column in range(len(counts)):
            values[used], columns[used] = counts[column], column
            used += counts[column] > 0
        starts[image + 1] = used
    return values[:used], columns[:used].copy(), starts


def log_counts(counts: Counts) -> Floats:
    """log(1 + count), with each image's counts flattened to one row."""
    return _LOG1P.take(counts).reshape(len(counts), -1)


def require_standard_size(images: Codes) -> None:
    """Refuse a stack of any other size, since the compiled kernels do not check their indices."""
    if images.shape[1:3] != (HEIGHT, WIDTH):
        raise ValueError(
            f"expected a stack of images {HEIGHT} high and {WIDTH} wide, got shape "
            f"{images.shape[:3]}; resize them with imaging.geometry.stack"
        )


def patch_histograms(codes: Codes, bins: int) -> Floats:
    """Describe codes of shape (images, 128, 48, channels) as (images, 31·5·channels·bins)."""
    require_standard_size(codes)
    return log_counts(window_counts(codes, bins, PATCH))


def sparse_patch_histograms(codes: Codes, bins: int) -> csr_array:
    """`patch_histograms` for one channel with many bins: (images, 128, 48) to sparse rows."""
    require_standard_size(codes)
    counts, columns, starts = _sparse_counts(codes[..., None], bins)
    shape = (len(codes), ROWS * COLUMNS * bins)
    # SciPy widens both index arrays to the wider of the two.
    index_type = np.int32 if len(columns) < 2**31 else np.int64
    return csr_array((_LOG1P.take(counts), columns, starts.astype(index_type)), shape=shape)
