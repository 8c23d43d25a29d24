"""HOG as cues C1, C4 and C5 use it (paper 3.2.4).

This follows SCSP (Chen et al., 2016) rather than Dalal and Triggs: every pixel counts once
whatever its gradient's magnitude, and there is no block normalisation.
"""

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted.patches import patch_histograms
from reidserve.imaging.gradients import gradients

BINS = 8


def hog(images: Pixels) -> Floats:
    """Count 8 unsigned gradient directions in each patch: (images, 31·5·8).

    Bins are centred on multiples of 22.5°, so that the axial and diagonal gradients which integer
    pixels favour lie on no boundary. A flat pixel falls in the first bin.
    """
    _, turns = gradients(images)
    codes = np.rint(2 * BINS * turns).astype(np.int8) % BINS
    return patch_histograms(codes.view(np.uint8)[..., None], BINS)
