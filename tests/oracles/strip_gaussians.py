"""The strips' Gaussians of one image, on whole planes in float64."""

import numpy as np
from scipy import ndimage

from reidserve.imaging import colour
from tests.oracles.gog import embed


def patch_means(values):
    return ndimage.uniform_filter(values, (5, 5, 1), mode="nearest")


def neighbours(plane, distance):
    """The values to the right, below, to the left and above, along a last axis."""
    shifts = distance * np.array([(0, -1), (-1, 0), (0, 1), (1, 0)])
    return np.dstack([ndimage.shift(plane, shift, order=0, mode="nearest") for shift in shifts])


def strips(features, mask):
    samples = [
        (features[top : top + 32].reshape(-1, 16), mask[top : top + 32].ravel() + 0.03)
        for top in range(0, 97, 16)
    ]
    means = [np.average(each, axis=0, weights=weights) for each, weights in samples]
    covariances = [np.cov(each.T, aweights=weights, ddof=0) for each, weights in samples]
    return embed(np.array(means), np.array(covariances), least_trace=0).ravel()


def strip_gaussians(image, mask):
    rows, columns = np.indices((128, 48))
    rgb, lab = image / 255, colour.unit_lab(image).astype(float)
    near = neighbours(lab[..., 0], 1)
    slopes = np.maximum(near - np.roll(near, 2, axis=2), 0)
    shares = (rgb + 1e-4) / (rgb + 1e-4).sum(axis=2, keepdims=True)
    pixels = [rows / 128, slopes, rgb, lab, colour.hsv(image) / 255, shares[..., :2]]

    spreads = (patch_means(lab**2) - patch_means(lab) ** 2 + 2e-5) ** (1 / 8)
    gradients = 0.5 * (patch_means(slopes) + 0.003) ** (1 / 4)
    logs = np.log(lab[..., 0] + 0.05)
    contrasts = 0.1 * np.tanh(3 * (neighbours(logs, 3) - logs[..., None]))
    patches = [
        rows / 128,
        abs(columns - 23.5) / 48,
        patch_means(lab),
        spreads,
        gradients,
        contrasts,
    ]
    return strips(np.dstack(pixels), mask), strips(np.dstack(patches), mask)
