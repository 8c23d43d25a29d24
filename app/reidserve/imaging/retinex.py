"""Multiscale Retinex (Jobson et al., 1997), which evens out the lighting before LOMO's colours."""

from functools import cache

import numpy as np

from reidserve.arrays import Floats, Pixels

SIGMAS = (5, 20)
SPREAD = 2.5
"""How many standard deviations either side of the mean reflectance fill the range of a byte."""

LEAST_DEVIATION = 0.02
"""Keeps a flat image's rounding noise from being stretched over the whole range."""


@cache
def _blur(size: int, sigma: int) -> Floats:
    """A Gaussian blur along one axis as a matrix, with weights that sum to 1 inside the image.

    The wider surround covers most of a crop, so a matrix product beats a sliding filter.
    """
    offsets = np.subtract.outer(np.arange(size), np.arange(size))
    weights = np.exp(-(offsets**2) / (2 * sigma**2))
    weights[weights < 1e-12] = 0  # Subnormal products are slow.
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _enhance(image: Pixels) -> Pixels:
    height, width, _ = image.shape
    planes = image.transpose(2, 0, 1).astype(np.float32, order="C") + 1
    reflectance = np.zeros_like(planes)
    for sigma in SIGMAS:
        surround = _blur(height, sigma) @ planes @ _blur(width, sigma).T
        reflectance += np.log(planes / surround) / len(SIGMAS)
    gain = 128 / (SPREAD * max(float(reflectance.std()), LEAST_DEVIATION))
    levels = 128 + gain * (reflectance - reflectance.mean())
    enhanced: Pixels = np.rint(levels).clip(0, 255).astype(np.uint8).transpose(1, 2, 0)
    return enhanced


def retinex(images: Pixels) -> Pixels:
    """The log ratio of each channel to its surround, as bytes: (images, height, width, 3).

    All channels of an image share one gain and offset. LOMO's authors stretch the result linearly
    over 0 to 255; here its deviation sets the gain, so that one black pixel cannot.
    """
    return np.ascontiguousarray(np.stack([_enhance(image) for image in images]))
