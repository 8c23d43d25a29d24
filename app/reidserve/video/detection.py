"""Finding the people in a frame, with DETR or with the operator's own network."""

import math
import threading
from collections.abc import Callable

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks.weights import Sources
from reidserve.video import detr
from reidserve.video.own_detector import OwnDetector

CONFIDENT = 0.9
"""The confidence from which a box is taken for a person."""

USUAL_PIXELS = 448 * 608
"""How many pixels of a whole frame the network sees."""

_MOST_ENLARGEMENT = 2
_LONGEST_SIDE = 2048
_DUPLICATE_OVERLAP = 0.5

Find = Callable[[Pixels, int, int], Floats]
"""Takes a frame, and the height and width to look at it in. Gives candidates, (boxes, 5): left,
top, right and bottom as shares of the frame, and the confidence."""


class Detector:
    """Loads its network when it is first called. Safe to share between threads."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._find: Find | None = None
        self._lock = threading.Lock()

    def load(self) -> Find:
        """The network, or a `WeightsUnavailableError` with the remedy."""
        with self._lock:
            if self._find is None:
                own = self._sources.detector
                self._find = OwnDetector(own) if own else detr.load(self._sources)
            return self._find

    def __call__(
        self, frame: Pixels, scale: float | None = None, least_confidence: float = CONFIDENT
    ) -> Floats:
        """The people in an RGB frame, surest first.

        The result is (people, 5): left, top, right and bottom in pixels, and the confidence. The
        network sees `scale` pixels for each of the frame's, and its time grows with their number.
        """
        height, width, _ = frame.shape
        scale = scale or usual_scale(height, width)
        size = (
            min(max(1, round(side * scale / detr.STRIDE)) * detr.STRIDE, _LONGEST_SIDE)
            for side in (height, width)
        )
        found = self.load()(frame, *size)
        found = found[found[:, 4] >= least_confidence]
        found[:, :4] = found[:, :4].clip(0, 1) * (width, height, width, height)
        return distinct(found[(found[:, 2:4] > found[:, :2]).all(axis=1)])


def usual_scale(height: int, width: int) -> float:
    """The scale for a whole frame of this size."""
    return min(math.sqrt(USUAL_PIXELS / (height * width)), _MOST_ENLARGEMENT)


def distinct(found: Floats) -> Floats:
    """Boxes, (boxes, 5), surest first, without those that repeat a surer one."""
    found = found[np.argsort(-found[:, 4], kind="stable")]
    repeats = overlaps(found, found) > _DUPLICATE_OVERLAP
    kept: list[int] = []
    for box in range(len(found)):
        if not repeats[box, kept].any():
            kept.append(box)
    return found[kept]


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union, (first, second), of rows that start left, top, right, bottom."""
    shared = _intersections(first, second)
    return shared / np.maximum(_areas(first)[:, None] + _areas(second) - shared, 1e-9)


def _intersections(first: Floats, second: Floats) -> Floats:
    starts = np.maximum(first[:, None, :2], second[:, :2])
    ends = np.minimum(first[:, None, 2:4], second[:, 2:4])
    return np.asarray(np.maximum(ends - starts, 0).prod(axis=2), np.float32)


def _areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[:, 2:4] - boxes[:, :2]).prod(axis=1), np.float32)
