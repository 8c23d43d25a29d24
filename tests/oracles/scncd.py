"""Colour names one colour at a time, and SCNCD one stripe at a time, in float64."""

import numpy as np
from PIL.ImageColor import getrgb

from reidserve.cues.handcrafted.colour_names import NAMES
from reidserve.imaging import colour

PALETTE = np.array([getrgb(name) for name in NAMES])


def name_distribution(rgb):
    distances = ((PALETTE - rgb) ** 2).sum(axis=1)
    nearest = np.argsort(distances, kind="stable")[:5]
    likelihoods = np.zeros(16)
    for name in nearest:
        others = [distances[other] for other in nearest if other != name]
        likelihoods[name] = np.exp(-distances[name] / (sum(others) / 4))
    return likelihoods / likelihoods.sum()


def cell_distribution(cell):
    corner = 8 * np.array(cell)
    return np.mean([name_distribution(corner + offset) for offset in np.ndindex(8, 8, 8)], axis=0)


def scncd(image, weights, table, stripes):
    """Describe one image by equal stripes, given the cells' distributions over names."""
    parts = []
    for pixels, weight in zip(np.split(image, stripes), np.split(weights, stripes), strict=True):
        shares = weight.ravel() / max(weight.sum(dtype=float), 8)
        for convert in (np.asarray, colour.normalised_rgb, colour.l1l2l3, colour.hsv):
            channels = convert(pixels).reshape(-1, 3).T
            parts.append(shares @ table[tuple(channels // 8)])
            parts += [np.histogram(x, 32, (0, 256), weights=shares / 3)[0] for x in channels]
    return np.sqrt(np.concatenate(parts))
