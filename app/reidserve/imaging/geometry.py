"""Bringing crops of any size to the size that a descriptor works at."""

from collections.abc import Sequence

import cv2
import numpy as np

from reidserve.arrays import Pixels

HEIGHT, WIDTH = 128, 48
"""The size at which the paper computes its hand-crafted cues (3.2.4)."""


def resize(crop: Pixels, height: int = HEIGHT, width: int = WIDTH) -> Pixels:
    """Stretch a crop to the given size, averaging where it shrinks so that nothing aliases."""
    shrinks = crop.shape[0] >= height and crop.shape[1] >= width
    interpolation = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(crop, (width, height), interpolation=interpolation), np.uint8)


def stack(crops: Sequence[Pixels], height: int = HEIGHT, width: int = WIDTH) -> Pixels:
    """Resize crops into one array of shape (crops, height, width, 3)."""
    return np.stack([resize(crop, height, width) for crop in crops])
