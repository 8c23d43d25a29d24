"""Local maximal occurrence, the hand-crafted half of cue C8 (paper 3.3.4; Liao et al., 2015).

Histograms are counted in sliding windows at three scales. Each row of windows keeps the maximum of
each bin, which makes the descriptor tolerant of a change of viewpoint.
"""

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted import siltp
from reidserve.cues.handcrafted.colour_histograms import JOINT_BINS, joint_codes
from reidserve.cues.handcrafted.patches import (
    Codes,
    Window,
    log_counts,
    require_standard_size,
    window_counts,
)
from reidserve.imaging import colour
from reidserve.imaging.retinex import retinex

WINDOW = Window(height=10, width=10, row_step=5, column_step=5)
SCALES = 3


def _pyramid(images: Pixels) -> list[Pixels]:
    """The images at each scale, halved by averaging 2×2 pixels and rounding to bytes."""
    scales = [images]
    while len(scales) < SCALES:
        rows = scales[-1][:, ::2].astype(np.uint16) + scales[-1][:, 1::2]
        scales.append(((rows[:, :, ::2] + rows[:, :, 1::2] + 2) >> 2).astype(np.uint8))
    return scales


def _maximal_occurrence(scales: list[Codes], bins: int) -> Floats:
    maxima = [window_counts(codes[..., None], bins, WINDOW).max(axis=2) for codes in scales]
    return log_counts(np.concatenate(maxima, axis=1))


def lomo(images: Pixels) -> dict[str, Floats]:
    """Describe (images, 128, 48, 3) by 24 + 11 + 5 rows of windows, from the finest scale.

    "colour" is (images, 40·512): 8×8×8 HSV after Retinex. "siltp3" and "siltp5" are
    (images, 40·81), without Retinex. Values are log(1 + count); normalising each part, as the
    authors do, is left to the caller.
    """
    require_standard_size(images)
    colours = [joint_codes(colour.hsv(scale)) for scale in _pyramid(retinex(images))]
    parts = {"colour": _maximal_occurrence(colours, JOINT_BINS)}
    greys = _pyramid(colour.grey(images))
    for radius in siltp.RADII:
        patterns = [siltp.siltp_codes(scale, radius) for scale in greys]
        parts[f"siltp{radius}"] = _maximal_occurrence(patterns, siltp.BINS)
    return parts
