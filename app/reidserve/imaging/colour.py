"""Colour-space conversions of RGB bytes, for arrays of any shape (..., width, 3).

Histograms bin bytes, so `hsv`, `lab`, `normalised_rgb` and `l1l2l3` spread each channel over
0 to 255. GOG takes moments, so the `unit_*` forms give unrounded values of order one.
"""

from typing import Any

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from reidserve.arrays import Floats, Pixels

CHROMA_LIMIT = 32
"""The magnitude of CIELAB's a and b at which `lab` clips."""

_CHROMA_LEVELS = np.clip((np.arange(256) - 128 + CHROMA_LIMIT) * 128 // CHROMA_LIMIT, 0, 255)
_LAB_LEVELS = np.dstack([np.arange(256), _CHROMA_LEVELS, _CHROMA_LEVELS]).astype(np.uint8)


def _as_one_image(images: NDArray[Any]) -> NDArray[Any]:
    """Lay a stack end to end, since OpenCV converts one image at a time."""
    return images.reshape(-1, images.shape[-2], 3)


def _convert(images: NDArray[Any], code: int) -> NDArray[Any]:
    return cv2.cvtColor(_as_one_image(images), code).reshape(*images.shape[:-1], -1)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _flat_shares(levels: Pixels, of_differences: bool) -> Floats:
    shares = np.empty(len(levels), np.float32)
    for pixel in range(len(levels) // 3):
        at = 3 * pixel
        a, b, c = np.float32(levels[at]), np.float32(levels[at + 1]), np.float32(levels[at + 2])
        if of_differences:
            a, b, c = (a - b) * (a - b), (a - c) * (a - c), (b - c) * (b - c)
        if a + b + c == 0:
            a = b = c = np.float32(1)
        total = a + b + c
        shares[at], shares[at + 1], shares[at + 2] = a / total, b / total, c / total
    return shares


def _shares(images: Pixels, of_differences: bool = False) -> Floats:
    """The channels, or their squared differences, over their sum. Three zeros are a third each."""
    return np.reshape(_flat_shares(images.ravel(), of_differences), images.shape)


def _to_bytes(shares: Floats) -> Pixels:
    return np.rint(255 * shares).astype(np.uint8)


def grey(images: Pixels) -> Pixels:
    """Rec. 601 luma, without the channel axis."""
    return _convert(images, cv2.COLOR_RGB2GRAY)[..., 0]


def hsv(images: Pixels) -> Pixels:
    """Hue, saturation and value, with the whole hue circle spread over 0 to 255."""
    return _convert(images, cv2.COLOR_RGB2HSV_FULL)


def lab(images: Pixels) -> Pixels:
    """CIELAB, with L from 0 to 100, and a and b from -32 to 32, each spread over 0 to 255.

    Eight equal bins over the usual -128 to 127 would leave nearly all clothes in the middle two.
    The few colours beyond the narrower range fall in its outer bins.
    """
    converted = _as_one_image(_convert(images, cv2.COLOR_RGB2Lab))
    return np.asarray(cv2.LUT(converted, _LAB_LEVELS), np.uint8).reshape(images.shape)


def normalised_rgb(images: Pixels) -> Pixels:
    """255·(R, G, B) / (R + G + B). Black counts as grey."""
    return _to_bytes(unit_normalised_rgb(images))


def l1l2l3(images: Pixels) -> Pixels:
    """255·((R − G)², (R − B)², (G − B)²) over their sum. Grey is a third each."""
    return _to_bytes(_shares(images, of_differences=True))


def unit_rgb(images: Pixels) -> Floats:
    """(R, G, B) / 255."""
    return np.divide(images, 255, dtype=np.float32)


def unit_hsv(images: Pixels) -> Floats:
    """Hue, saturation and value, each from 0 to 1."""
    converted = _convert(unit_rgb(images), cv2.COLOR_RGB2HSV)
    converted[..., 0] /= 360
    return converted


def unit_lab(images: Pixels) -> Floats:
    """(L, a + 50, b + 50) / 100, not clipped."""
    converted = _convert(unit_rgb(images), cv2.COLOR_RGB2Lab)
    converted[..., 1] += 50
    converted[..., 2] += 50
    converted /= 100
    return converted


def unit_normalised_rgb(images: Pixels) -> Floats:
    """(R, G, B) / (R + G + B). Black counts as grey."""
    return _shares(images)
