"""ELF16 (paper 3.3.4): colour and texture histograms of 16 stripes.

The paper names the channels but not their binning. Colour channels use 16 equal bins. Filter
responses use signed logarithmic bins, since most are near zero. LBP has four neighbours, which
gives exactly 16 codes.
"""

from collections.abc import Sequence

import cv2
import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reidserve.arrays import Floats, Pixels
from reidserve.imaging.geometry import HEIGHT, WIDTH, stack

STRIPES = 16
BINS = 16
RADIUS = 10
_SIDE = 2 * RADIUS + 1

SCHMID = (
    (2, 1),
    *((4, tau) for tau in (1, 2)),
    *((sigma, tau) for sigma in (6, 8) for tau in (1, 2, 3)),
    *((10, tau) for tau in (1, 2, 3, 4)),
)
"""(sigma, tau) of each rotation-invariant filter."""

GABOR = tuple((wavelength, angle) for wavelength in (4, 6, 8, 12) for angle in (0, np.pi / 2))

CHANNELS = 6 * 3 + 1 + len(SCHMID) + len(GABOR)
SIZE = STRIPES * CHANNELS * BINS

_RGB_TO_YIQ = np.array(
    [[0.299, 0.587, 0.114, 0], [0.5, -0.23, -0.27, 127.5], [0.202, -0.5, 0.298, 127.5]]
)
"""NTSC, with I and Q scaled and shifted to fill a byte."""

_CONVERSIONS = (cv2.COLOR_RGB2HSV_FULL, cv2.COLOR_RGB2Lab, cv2.COLOR_RGB2XYZ, cv2.COLOR_RGB2YCrCb)


def filter_bank() -> Floats:
    """The Schmid and Gabor filters, (21, side, side), each with zero mean and unit L1 norm."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    r = np.hypot(x, y)
    schmid = [np.cos(np.pi * tau * r / s) * np.exp(-(r**2) / (2 * s**2)) for s, tau in SCHMID]
    gabor = [
        cv2.getGaborKernel(r.shape, wavelength / 2, angle, wavelength, gamma=0.5, psi=0)
        for wavelength, angle in GABOR
    ]
    bank = np.stack(schmid + gabor)
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    return np.asarray(bank / np.abs(bank).sum(axis=(1, 2), keepdims=True), np.float32)


_BANK = filter_bank().reshape(-1, _SIDE**2).T


@numba.njit(cache=True, nogil=True)
def _stripe_histograms(values: Pixels) -> Floats:
    """Bin (images, height, width, channels) bytes into (images, stripes, channels, bins) shares."""
    images, height, width, channels = values.shape
    shares = np.zeros((images, STRIPES, channels, BINS), np.float32)
    for image in range(images):
        for y in range(height):
            stripe = shares[image, y * STRIPES // height]
            for x in range(width):
                for channel in range(channels):
                    stripe[channel, values[image, y, x, channel] >> 4] += 1
    shares /= height * width // STRIPES
    return shares


def _lbp(padded: Pixels) -> Pixels:
    """Four-neighbour codes in the high bits of a byte, from grey images padded by one pixel."""
    centre = padded[:, 1:-1, 1:-1]
    around = (padded[:, :-2, 1:-1], padded[:, 1:-1, 2:], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2])
    codes = np.zeros_like(centre)
    for bit, neighbour in enumerate(around):
        codes |= (neighbour > centre).view(np.uint8) << (4 + bit)
    return codes


def _responses(grey: Pixels) -> Pixels:
    """Filter responses on every second pixel, compressed to bytes: (images, 64, 24, 21)."""
    padded = np.pad(grey, ((0, 0), (RADIUS, RADIUS), (RADIUS, RADIUS)), mode="edge")
    windows = sliding_window_view(padded.astype(np.float32), (_SIDE, _SIDE), axis=(1, 2))
    response = np.stack([each[::2, ::2].reshape(-1, _SIDE**2) @ _BANK for each in windows])
    # The half-bin offset keeps a flat region, whose response is rounding noise, inside one bin.
    compressed: Floats = 136 + 32 * np.sign(response) * np.log1p(np.abs(response))
    return compressed.clip(0, 255).astype(np.uint8).reshape(len(grey), HEIGHT // 2, WIDTH // 2, -1)


def elf16(crops: Sequence[Pixels]) -> Floats:
    """Describe crops as (crops, 16 stripes × 40 channels × 16 bins); each histogram sums to 1."""
    tall = stack(crops).reshape(-1, WIDTH, 3)
    spaces = [tall, *(cv2.cvtColor(tall, code) for code in _CONVERSIONS)]
    spaces.append(cv2.transform(tall, _RGB_TO_YIQ))
    planes = [np.asarray(space, np.uint8).reshape(-1, HEIGHT, WIDTH, 3) for space in spaces]
    grey = planes[-1][..., 0]
    planes.append(_lbp(np.pad(grey, ((0, 0), (1, 1), (1, 1)), mode="edge"))[..., None])
    planes.append(_responses(grey))
    histograms = np.concatenate([_stripe_histograms(plane) for plane in planes], axis=2)
    return histograms.reshape(len(crops), SIZE)
