"""Scale-invariant local ternary patterns, the texture of cues C2, C3 and C6 (paper 3.2.4)."""

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted.patches import Codes, patch_histograms
from reidserve.imaging.colour import grey

RADII = (3, 5)
BINS = 3**4
TOLERANCE_PERCENT = 30


def siltp_codes(levels: Pixels, radius: int) -> Codes:
    """The pattern, 0 to 80, at each pixel of grey images of shape (images, height, width).

    The neighbours at `radius` to the right, above, to the left and below each give one ternary
    digit, least significant first: 1 if over 30% darker than the centre, 2 if over 30% brighter,
    and otherwise 0. Edges are repeated. The comparison is in integers, so ties are exact.
    """
    _, height, width = levels.shape
    centre = levels.astype(np.uint16)
    darker, brighter = (100 - TOLERANCE_PERCENT) * centre, (100 + TOLERANCE_PERCENT) * centre
    padded = np.pad(100 * centre, ((0, 0), (radius, radius), (radius, radius)), mode="edge")
    codes = np.zeros(levels.shape, np.uint8)
    for digit, (down, right) in enumerate(((0, 1), (-1, 0), (0, -1), (1, 0))):
        top, left = radius * (1 + down), radius * (1 + right)
        neighbour = padded[:, top : top + height, left : left + width]
        codes += (neighbour < darker) * np.uint8(3**digit)
        codes += (neighbour > brighter) * np.uint8(2 * 3**digit)
    return codes


def siltp(images: Pixels) -> Floats:
    """Count the patterns at radii 3 and 5 in each patch: (images, 31·5·162)."""
    levels = grey(images)
    codes = np.stack([siltp_codes(levels, radius) for radius in RADII], axis=-1, dtype=np.uint8)
    return patch_histograms(codes, BINS)
