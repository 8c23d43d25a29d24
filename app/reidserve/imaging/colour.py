"""Colour-space conversions of RGB bytes, for arrays of any shape (..., width, 3).

Histograms bin bytes, so `hsv`, `lab`, `normalised_rgb` and `l1l2l3` spread each channel over
0 to 255. GOG takes moments, so the `unit_*` forms give unrounded values of order one.
"""

from typing import Any

import cv2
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


def _shares(parts: Floats) -> Floats:
    """Each of three non-negative channels over their sum, or a third each where all are zero."""
    total = (parts[..., 0] + parts[..., 1] + parts[..., 2])[..., None]
    shares = np.full_like(parts, 1 / 3)
    np.divide(parts, total, out=shares, where=total > 0)
    return shares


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
    red, green, blue = np.moveaxis(images.astype(np.float32), -1, 0)
    return _to_bytes(_shares(np.stack([red - green, red - blue, green - blue], axis=-1) ** 2))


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
    return _shares(images.astype(np.float32))
