"""The foreground net's input: histograms of oriented gradients in cells of 2×2 pixels.

Unlike Dalal and Triggs's HOG, directions are signed and two chroma channels have histograms of
their own, since a person and a wall are often equally bright. Absolute colour is not in it.
"""

import math

import numba
import numpy as np

from reidserve.arrays import Floats, Pixels

CELL = 2
CHANNELS = 8 + 4 + 4
"""Eight directions of luma, then four each of red-green and yellow-blue."""

NOISE_FLOOR = 8.0
"""Grey levels added to an image's contrast, so that a flat image's noise is not magnified."""


@numba.njit(cache=True, nogil=True)
def _opponent(image: Pixels, y: int, x: int) -> tuple[float, float, float]:
    """Luma, red-green and yellow-blue at a pixel, with the edges repeated."""
    y, x = min(max(y, 0), image.shape[0] - 1), min(max(x, 0), image.shape[1] - 1)
    red, green, blue = float(image[y, x, 0]), float(image[y, x, 1]), float(image[y, x, 2])
    return (red + green + blue) / 3, red - green, (red + green) / 2 - blue


@numba.njit(cache=True, nogil=True)
def _cell_votes(images: Pixels) -> Floats:
    count, height, width, _ = images.shape
    votes = np.zeros((count, height // CELL, width // CELL, CHANNELS), np.float32)
    planes = np.empty((height + 2, width + 2, 3), np.float32)
    diagonal = np.float32(math.sqrt(0.5))
    for index in range(count):
        image = images[index]
        for y, x in np.ndindex(height + 2, width + 2):
            planes[y, x, 0], planes[y, x, 1], planes[y, x, 2] = _opponent(image, y - 1, x - 1)
        for y, x in np.ndindex(height // CELL * CELL, width // CELL * CELL):
            right = planes[y + 1, x + 2, 0] - planes[y + 1, x, 0]
            down = planes[y + 2, x + 1, 0] - planes[y, x + 1, 0]
            slopes = (
                right,
                down,
                diagonal * (right + down),
                diagonal * (right - down),
                planes[y + 1, x + 2, 1] - planes[y + 1, x, 1],
                planes[y + 2, x + 1, 1] - planes[y, x + 1, 1],
                planes[y + 1, x + 2, 2] - planes[y + 1, x, 2],
                planes[y + 2, x + 1, 2] - planes[y, x + 1, 2],
            )
            for axis in range(len(slopes)):
                direction = 2 * axis + (slopes[axis] < 0)
                votes[index, y // CELL, x // CELL, direction] += abs(slopes[axis])
    return votes


def cell_hog(images: Pixels) -> Floats:
    """Describe (images, height, width, 3) as (images, height / 2, width / 2, 16).

    A gradient votes for each direction with its projection on it, if that is positive. Votes are
    divided by their mean over the image, in place of block normalisation, and square-rooted.
    """
    votes: Floats = _cell_votes(images)
    votes /= votes.mean(axis=(1, 2, 3), keepdims=True) + np.float32(NOISE_FLOOR)
    np.sqrt(votes, out=votes)
    return votes
