"""The colour halves of cues C1 to C4 (paper 3.2.4): HSV₁, LAB₁, HSV₂ and LAB₂.

Each function takes (images, 128, 48, 3) bytes from `imaging.colour.hsv` or `imaging.colour.lab`.
"""

import numpy as np
from scipy.sparse import csr_array

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted.patches import Codes, patch_histograms, sparse_patch_histograms

JOINT_BINS = 8**3
MARGINAL_BINS = 16


def joint_codes(converted: Pixels) -> Codes:
    """Each pixel's cell in an 8×8×8 grid, with the first channel varying slowest."""
    levels = (converted >> 5).astype(np.uint16)
    return np.asarray(levels[..., 0] << 6 | levels[..., 1] << 3 | levels[..., 2], np.uint16)


def joint_histograms(converted: Pixels) -> csr_array:
    """HSV₁ or LAB₁: an 8×8×8 histogram for each patch, (images, 31·5·512).

    The result is sparse because a patch of 128 pixels occupies few of its 512 bins.
    """
    return sparse_patch_histograms(joint_codes(converted), JOINT_BINS)


def marginal_histograms(converted: Pixels) -> Floats:
    """HSV₂ or LAB₂: 16 bins for each channel of each patch, (images, 31·5·48)."""
    return patch_histograms(np.asarray(converted >> 4, np.uint8), MARGINAL_BINS)
