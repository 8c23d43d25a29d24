"""Detecting people in parts of a frame, packed into one small image.

A detector's time grows with the pixels that it sees, and most of a fixed camera's are background.
"""

import math
from typing import Protocol

import numpy as np

from reidserve.arrays import Floats, Ints, Pixels
from reidserve.video.detection import USUAL_PIXELS, usual_scale

_WEAK_SHARE = 0.6
"""Of the detector's `confident`. A box between the two starts no track, but may continue one."""

_LARGEST_SHARE = 0.7
"""Of the frame's area. A mosaic any larger saves too little."""

_ENLARGED_PIXELS = USUAL_PIXELS / 6
"""A small mosaic is looked at more closely, up to this size, which finds people farther away."""


class Detect(Protocol):
    """A `detection.Detector`, or anything that is called as one is."""

    confident: float

    def __call__(self, frame: Pixels, scale: float | None, least_confidence: float) -> Floats: ...


def detect_in(detect: Detect, frame: Pixels, regions: Ints | None = None) -> Floats:
    """The people, (people, 5), in these regions, (regions, 4), or else in the whole frame."""
    if regions is None:
        return detect(frame, None, _WEAK_SHARE * detect.confident)
    height, width, _ = frame.shape
    tiles = _packed(regions[:, 2:] - regions[:, :2], width)
    across, down = tiles[:, 2:].max(axis=0)
    if across * down > _LARGEST_SHARE * height * width:
        return detect_in(detect, frame)
    mosaic = np.zeros((down, across, 3), np.uint8)
    for (left, top, right, bottom), region in zip(tiles, regions, strict=True):
        mosaic[top:bottom, left:right] = frame[region[1] : region[3], region[0] : region[2]]
    closer = min(1.0, math.sqrt(_ENLARGED_PIXELS / (across * down)))
    found = detect(mosaic, max(usual_scale(height, width), closer), _WEAK_SHARE * detect.confident)

    centres = (found[:, None, :2] + found[:, None, 2:4]) / 2
    person, tile = np.nonzero(((tiles[:, :2] <= centres) & (centres < tiles[:, 2:])).all(axis=2))
    found, starts, ends = found[person], np.tile(tiles[tile, :2], 2), np.tile(tiles[tile, 2:], 2)
    found[:, :4] = found[:, :4].clip(starts, ends) - starts + np.tile(regions[tile, :2], 2)
    return found


def _packed(sizes: Ints, width: int) -> Ints:
    """Left, top, right and bottom for tiles of these widths and heights, in rows, tallest first."""
    tiles = np.zeros((len(sizes), 4), np.int64)
    left = top = bottom = 0
    for tile in np.argsort(-sizes[:, 1], kind="stable"):
        across, down = sizes[tile]
        if left + across > width:
            left, top = 0, bottom
        tiles[tile] = left, top, left + across, top + down
        left, bottom = left + across, max(bottom, top + down)
    return tiles
