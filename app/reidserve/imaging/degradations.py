"""The ways in which night, distance, weather, compression and a detector spoil a crop."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np
from numpy.typing import ArrayLike

from reidserve.arrays import Pixels
from reidserve.imaging.geometry import HEIGHT, WIDTH, resize

Degradation = Callable[[Pixels, np.random.Generator], Pixels]
"""Spoils an RGB crop of 128×48 pixels, each time with a slightly different strength."""


def _clipped(levels: ArrayLike) -> Pixels:
    return np.asarray(np.clip(levels, 0, 255), np.uint8)


def _exposed(gain: float | tuple[float, float, float], offset: float = 0) -> Degradation:
    return lambda crop, rng: _clipped(crop * np.array(gain) * rng.uniform(0.9, 1.1) + offset)


def _saturated(factor: float) -> Degradation:
    mix = factor * np.eye(3) + (1 - factor) * np.array([0.299, 0.587, 0.114])
    return lambda crop, _: _clipped(cv2.transform(crop, mix))


def _blurred(across: float, down: float) -> Degradation:
    def blur(crop: Pixels, rng: np.random.Generator) -> Pixels:
        x, y = rng.uniform(0.8, 1.2, 2) * (across, down)
        return _clipped(cv2.GaussianBlur(crop, (0, 0), sigmaX=x, sigmaY=y))

    return blur


def _sharpened(crop: Pixels, rng: np.random.Generator) -> Pixels:
    return _clipped(4.0 * crop - 3.0 * _blurred(1.5, 1.5)(crop, rng))


def _shrunk(height: int) -> Degradation:
    return lambda crop, _: resize(crop, height, max(8, height * WIDTH // HEIGHT))


def _noisy(deviation: float, channels: int = 3) -> Degradation:
    def add_noise(crop: Pixels, rng: np.random.Generator) -> Pixels:
        spread = deviation * rng.uniform(0.7, 1.3)
        return _clipped(crop + rng.normal(0, spread, (HEIGHT, WIDTH, channels)))

    return add_noise


def _compressed(crop: Pixels, rng: np.random.Generator) -> Pixels:
    _, file = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(4, 12))])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR), np.uint8)


def _interlaced(crop: Pixels, rng: np.random.Generator) -> Pixels:
    combed = crop.copy()
    combed[::2] = np.roll(crop[::2], rng.integers(2, 7), axis=1)
    return combed


def _covered(where: tuple[slice, slice], level: int | None = None) -> Degradation:
    def cover(crop: Pixels, rng: np.random.Generator) -> Pixels:
        covered = crop.copy()
        dull_colour = rng.integers(40, 200) + rng.integers(-25, 25, 3)
        covered[where] = dull_colour if level is None else level
        return covered

    return cover


def _both(first: Degradation, second: Degradation) -> Degradation:
    return lambda crop, rng: second(first(crop, rng), rng)


_GREY = _saturated(0)

DEGRADATIONS: Mapping[str, Degradation] = {
    "grey": _GREY,
    "sepia": _both(_GREY, _exposed((1.1, 0.9, 0.6))),
    "vivid": _saturated(3),
    "red": _exposed((1.2, 0.65, 0.6)),
    "green": _exposed((0.6, 1.1, 0.6)),
    "blue": _exposed((0.6, 0.7, 1.25)),
    "yellow": _exposed((1.15, 1, 0.5)),
    "magenta": _exposed((1.1, 0.6, 1.1)),
    "cyan": _exposed((0.5, 1.05, 1.05)),
    "red and blue swapped": lambda crop, _: crop[..., ::-1].copy(),
    "dark": _exposed(0.35),
    "very dark": _exposed(0.15),
    "overexposed": _exposed(2.2),
    "low contrast": _exposed(0.3, 90),
    "fog": _exposed(0.4, 150),
    "high contrast": _exposed(3, -220),
    "negative": _exposed(-1, 255),
    "few levels": lambda crop, _: crop // 64 * 64 + 32,
    "soft": _blurred(1.3, 1.3),
    "blurred": _blurred(3, 3),
    "moving across": _blurred(5, 0.1),
    "moving down": _blurred(0.1, 5),
    "interlaced": _interlaced,
    "sharpened": _sharpened,
    "small": _shrunk(28),
    "tiny": _shrunk(16),
    "pixelated": lambda crop, _: resize(crop, 24, 9).repeat(5, axis=0).repeat(5, axis=1),
    "grainy": _noisy(12),
    "colour noise": _noisy(35),
    "grey noise": _noisy(25, channels=1),
    "compressed": _compressed,
    "night": _both(_both(_GREY, _exposed(0.3)), _noisy(6, channels=1)),
    "grey and small": _both(_GREY, _shrunk(28)),
    "dark and small": _both(_exposed(0.3), _shrunk(32)),
    "upper half": lambda crop, _: crop[:60],
    "lower half": lambda crop, _: crop[64:],
    "legs hidden": _covered(np.s_[70:, :]),
    "head hidden": _covered(np.s_[:40, :]),
    "side hidden": _covered(np.s_[:, 28:]),
    "black bars": _both(_covered(np.s_[:, :9], 0), _covered(np.s_[:, -9:], 0)),
    "turned": lambda crop, rng: np.rot90(crop, int(rng.integers(1, 4))).copy(),
    "loose box": lambda crop, _: np.pad(crop, ((50, 50), (30, 30), (0, 0)), "edge"),
    "blank": lambda crop, _: np.full_like(crop, crop[0, 0]),
}
