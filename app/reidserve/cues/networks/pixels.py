"""Pixels as the input of a network that was pre-trained on ImageNet."""

from collections.abc import Sequence

import cv2
import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.imaging.geometry import stack

MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

_STANDARDISED = (np.arange(256, dtype=np.float32)[:, None, None] - MEAN) / DEVIATION


def network_input(crops: Sequence[Pixels], height: int, width: int) -> Floats:
    """Resize and standardise crops, as (crops, 3, height, width)."""
    pixels = cv2.LUT(stack(crops, height, width).reshape(-1, width, 3), _STANDARDISED)
    return np.asarray(pixels, np.float32).reshape(-1, height, width, 3).transpose(0, 3, 1, 2)
