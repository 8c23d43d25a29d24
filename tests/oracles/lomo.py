"""Retinex with SciPy's filters in float64, and LOMO one window at a time. Each takes one image."""

import numpy as np
from scipy.ndimage import gaussian_filter

from reidserve.imaging import colour
from tests.oracles.patches import joint_codes, siltp_codes


def retinex(image):
    """The enhanced levels, before they are rounded."""

    def blur(values, sigma):
        return gaussian_filter(values, sigma, mode="constant", truncate=8, axes=(0, 1))

    light = image + 1.0
    surrounds = [blur(light, sigma) / blur(np.ones_like(light), sigma) for sigma in (5, 20)]
    reflectance = np.log(light) - np.log(surrounds).mean(axis=0)
    scores = (reflectance - reflectance.mean()) / max(reflectance.std(), 0.02)
    return np.clip(128 + 128 * scores / 2.5, 0, 255)


def maximal_occurrence(image, encode, bins):
    maxima = []
    for _ in range(3):
        codes = encode(image)
        height, width = codes.shape
        for top in range(0, height - 9, 5):
            windows = [codes[top : top + 10, x : x + 10] for x in range(0, width - 9, 5)]
            maxima.append(np.max([np.bincount(w.ravel(), minlength=bins) for w in windows], axis=0))
        blocks = image.reshape(height // 2, 2, width // 2, 2, *image.shape[2:])
        image = np.floor(blocks.mean(axis=(1, 3)) + 0.5).astype(np.uint8)
    return np.log1p(np.concatenate(maxima))


def lomo(image, enhanced):
    """`enhanced` is the image after Retinex, given so that its rounding moves no pixel's bin."""
    grey = colour.grey(image)
    return {
        "colour": maximal_occurrence(enhanced, lambda x: joint_codes(colour.hsv(x)), 512),
        "siltp3": maximal_occurrence(grey, lambda x: siltp_codes(x, 3), 81),
        "siltp5": maximal_occurrence(grey, lambda x: siltp_codes(x, 5), 81),
    }
