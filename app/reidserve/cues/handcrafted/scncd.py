"""SCNCD with colour histograms, the colour of cues C5 and C6 (paper 3.3.1 and 3.3.2).

The image-foreground form is this descriptor twice: once with `centre_weights`, and once with the
foreground net's mask as the weights.
"""

import numba
import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted.colour_names import CELL_SIDE, LEVELS, NAMES, name_table
from reidserve.cues.handcrafted.patches import require_standard_size
from reidserve.imaging import colour
from reidserve.imaging.geometry import HEIGHT, WIDTH

REGIONS = 4
"""Horizontal regions (R in the paper). Each is cut again into as many stripes."""

STRIPES = REGIONS * REGIONS

LEAST_WEIGHT = 8.0
"""A stripe with fewer pixels of foreground fades to zero rather than describe its background."""

_NAMES = len(NAMES)


def centre_weights() -> Floats:
    """A Gaussian about the middle column, with σ a quarter of the width: (48,)."""
    offsets = np.arange(WIDTH) + 0.5 - WIDTH / 2
    return np.asarray(np.exp(-(offsets**2) / (2 * (WIDTH / 4) ** 2)), np.float32)


@numba.njit(cache=True, nogil=True)
def _stripe_sums(converted: Pixels, weights: Floats, table: Floats) -> Floats:
    sums = np.zeros((len(converted), STRIPES, _NAMES + 3 * LEVELS), np.float32)
    for image, y in np.ndindex(len(converted), HEIGHT):
        stripe, row = sums[image, y * STRIPES // HEIGHT], converted[image, y]
        for x in range(WIDTH):
            weight = weights[image, y, x]
            cell = (row[x, 0] // CELL_SIDE, row[x, 1] // CELL_SIDE, row[x, 2] // CELL_SIDE)
            for name in range(_NAMES):
                stripe[name] += weight * table[cell[0], cell[1], cell[2], name]
            for channel in range(3):
                stripe[_NAMES + channel * LEVELS + cell[channel]] += weight / 3
    return sums


def scncd(images: Pixels, weights: Floats) -> Floats:
    """Sum (images, 128, 48, 3) over 16 stripes, with a weight (images, 128, 48) for each pixel.

    The result is (images, 16, 4, 112). For RGB, normalised rgb, l1l2l3 and HSV it holds 16 colour
    names and then 32 bins for each channel. The names sum to the stripe's weight, and so do the
    three histograms together.
    """
    require_standard_size(images)
    if weights.shape != images.shape[:3]:
        raise ValueError(f"expected weights of shape {images.shape[:3]}, got {weights.shape}")
    models = (images, colour.normalised_rgb(images), colour.l1l2l3(images), colour.hsv(images))
    return np.stack([_stripe_sums(model, weights, name_table()) for model in models], axis=2)


def _root_shares(sums: Floats) -> Floats:
    weight = np.maximum(sums[..., :_NAMES].sum(axis=-1, keepdims=True), LEAST_WEIGHT)
    roots: Floats = np.sqrt(sums / weight)
    return roots.reshape(len(sums), -1)


def region_descriptors(sums: Floats) -> tuple[Floats, Floats]:
    """The local (images, 16·448) and global (images, 4·448) descriptors of `scncd`'s sums.

    Stripes run from the top, as in Figure 2. The paper uses the distributions themselves. These
    are their square roots, which damp a dominant colour as the logarithm does in C1 to C4.
    """
    regions = sums.reshape(len(sums), REGIONS, REGIONS, *sums.shape[2:]).sum(axis=2)
    return _root_shares(sums), _root_shares(regions)
