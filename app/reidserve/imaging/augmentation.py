"""Data augmentation: random changes that imitate another camera and another detector.

Each function takes and returns one RGB crop of uint8, (height, width, 3).
"""

from collections.abc import Sequence

import cv2
import numpy as np

from reidserve.arrays import Pixels


def reframe(crop: Pixels, height: int, width: int, rng: np.random.Generator) -> Pixels:
    """Resize with a random mirror, zoom, tilt and shift."""
    zoom = rng.uniform(0.88, 1.12) * np.array([rng.uniform(0.88, 1.2), 1])
    scale = zoom * (width / crop.shape[1], height / crop.shape[0]) * (rng.choice([-1, 1]), 1)
    tilt = rng.normal(0, 0.03)
    linear = np.array([[1, -tilt], [tilt, 1]]) * scale
    centre = np.array([width, height]) * (0.5 + rng.uniform(-1, 1, 2) * (0.09, 0.045))
    offset = centre - linear @ (crop.shape[1] / 2, crop.shape[0] / 2)
    matrix = np.column_stack([linear, offset])
    warped = cv2.warpAffine(crop, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(warped, np.uint8)


def recolour(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """Change exposure, white balance, gamma, haze and saturation."""
    gain = np.exp(rng.normal(0, 0.18) + rng.normal(0, 0.05, 3))
    haze = rng.uniform(-0.05, 0.12)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.2)) * gain
    curve = np.clip(255 * (haze + (1 - haze) * levels), 0, 255).astype(np.uint8)
    saturation = np.exp(rng.normal(0, 0.25))
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    return np.asarray(cv2.transform(cv2.LUT(crop, curve[None]), mix), np.uint8)


def erase(crop: Pixels, rng: np.random.Generator) -> Pixels:
    """Cover up to a quarter of the crop with a rectangle of one colour."""
    height, width = (np.array(crop.shape[:2]) * rng.uniform((0.1, 0.2), (0.4, 0.7))).astype(int)
    top, left = rng.integers((crop.shape[0] - height + 1, crop.shape[1] - width + 1))
    covered = crop.copy()
    covered[top : top + height, left : left + width] = rng.integers(60, 196, 3)
    return covered


def augment(
    crop: Pixels, height: int, width: int, erasures: Sequence[float], rng: np.random.Generator
) -> Pixels:
    """One random view of a crop at this size. `erasures[n]` is the chance of n erased patches."""
    if rng.random() < 0.7:
        crop = recolour(crop, rng)
    if rng.random() < 0.1:
        crop = np.asarray(cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.5, 1.2)), np.uint8)
    crop = reframe(crop, height, width, rng)
    for _ in range(rng.choice(len(erasures), p=erasures)):
        crop = erase(crop, rng)
    return crop
