"""A cheap description of somebody's clothes, which tells neighbours apart within one camera."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from reidserve.arrays import Doubles, Floats, Pixels
from reidserve.imaging.geometry import resize

_HEIGHT, _WIDTH, _STRIPES = 48, 16, 4
_LEVELS = (
    np.linspace(0, 255, 7),  # Lightness, then the two colour axes of Lab, where 128 is grey.
    np.linspace(104, 152, 5),
    np.linspace(104, 152, 5),
)
_FEATURES = _STRIPES * math.prod(map(len, _LEVELS))
_SHARES = [
    np.stack([np.interp(np.arange(256), levels, one) for one in np.eye(len(levels))], axis=1)
    for levels in _LEVELS
]
"""For each channel, how each of its 256 values is shared between the two nearest levels."""

_MIDDLE = np.exp(-(np.linspace(-2.2, 2.2, _WIDTH) ** 2) / 2)[:, None]
"""The sides of a box are mostly background."""


def colours(crops: Sequence[Pixels]) -> Floats:
    """Unit vectors, (crops, features): the roots of a Lab histogram of each of four stripes.

    The product of two is the Bhattacharyya coefficient, which is 1 for equal histograms.
    """
    rows = [_histograms(crop) for crop in crops]
    return np.sqrt(np.array(rows, np.float32).reshape(-1, _FEATURES))


def _histograms(crop: Pixels) -> Doubles:
    lab = np.asarray(cv2.cvtColor(resize(crop, _HEIGHT, _WIDTH), cv2.COLOR_RGB2Lab), np.uint8)
    light, a, b = (shares[lab[..., channel]] for channel, shares in enumerate(_SHARES))
    hues = (a[..., None] * b[..., None, :]).reshape(_STRIPES, -1, a.shape[2] * b.shape[2])
    counts = (light * _MIDDLE).reshape(_STRIPES, -1, light.shape[2]).mT @ hues
    return np.asarray(counts / counts.sum(), float)
