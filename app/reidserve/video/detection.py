"""Finding the people in a frame, with DETR or with the operator's own network."""

import math
import threading
from collections.abc import Callable
from time import monotonic

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks.weights import Sources
from reidserve.errors import WeightsUnavailableError
from reidserve.video import detr
from reidserve.video.own_detector import OwnDetector

CONFIDENT = 0.95
"""The confidence from which one of DETR's boxes is taken for a person."""

OWN_CONFIDENT = 0.5
"""The same for the operator's network. Most detectors are less sure of themselves than DETR."""

USUAL_PIXELS = 448 * 608
"""How many pixels of a whole frame the network sees."""

_MOST_ENLARGEMENT = 2
_LONGEST_SIDE = 2048
_DUPLICATE_OVERLAP = 0.5
_MEMBER_INSIDE, _MEMBER_HEIGHT = 0.8, 0.75
"""Two surer boxes that lie so far inside a box, and have so much of its height, make it a group."""

_RETRY_SECONDS = 30
"""How long a failure to load is remembered, so that not every call waits for a download to fail."""

Find = Callable[[Pixels, int, int], Floats]
"""Takes a frame, and the height and width to look at it in. Gives candidates, (boxes, 5): left,
top, right and bottom as shares of the frame, and the confidence."""


class Detector:
    """Loads its network when it is first called. Safe to share between threads."""

    def __init__(self, sources: Sources, confident: float | None = None) -> None:
        self.confident = confident or (OWN_CONFIDENT if sources.detector else CONFIDENT)
        """The confidence from which a box is taken for a person."""
        self._sources = sources
        self._find: Find | None = None
        self._failure, self._retry_at = "", -math.inf
        self._lock = threading.Lock()

    def load(self) -> Find:
        """The network, or a `WeightsUnavailableError` with the remedy."""
        with self._lock:
            if self._find is None and monotonic() >= self._retry_at:
                own = self._sources.detector
                try:
                    self._find = OwnDetector(own) if own else detr.load(self._sources)
                except WeightsUnavailableError as error:
                    self._failure, self._retry_at = str(error), monotonic() + _RETRY_SECONDS
            if self._find is None:
                raise WeightsUnavailableError(self._failure)
            return self._find

    def __call__(
        self, frame: Pixels, scale: float | None = None, least_confidence: float | None = None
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
        least = self.confident if least_confidence is None else least_confidence
        found = found[found[:, 4] >= least]
        found[:, :4] = found[:, :4].clip(0, 1) * (width, height, width, height)
        return distinct(found[(found[:, 2:4] > found[:, :2]).all(axis=1)])


def usual_scale(height: int, width: int) -> float:
    """The scale for a whole frame of this size."""
    return min(math.sqrt(USUAL_PIXELS / (height * width)), _MOST_ENLARGEMENT)


def distinct(found: Floats) -> Floats:
    """Boxes, (boxes, 5), surest first, without those that repeat a surer one or frame several."""
    found = found[np.argsort(-found[:, 4], kind="stable")]
    repeats = overlaps(found, found) > _DUPLICATE_OVERLAP
    heights = found[:, 3] - found[:, 1]
    holds = _intersections(found, found) >= _MEMBER_INSIDE * _areas(found)
    holds &= heights >= _MEMBER_HEIGHT * heights[:, None]
    kept: list[int] = []
    for box in range(len(found)):
        if not repeats[box, kept].any() and holds[box, kept].sum() < 2:
            kept.append(box)
    return found[kept]


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union, (first, second), of rows that start left, top, right, bottom."""
    shared = _intersections(first, second)
    unions = _areas(first)[:, None] + _areas(second) - shared
    return np.asarray(shared / np.maximum(unions, 1e-9), np.float32)


def _intersections(first: Floats, second: Floats) -> Floats:
    starts = np.maximum(first[:, None, :2], second[:, :2])
    ends = np.minimum(first[:, None, 2:4], second[:, 2:4])
    return np.asarray(np.maximum(ends - starts, 0).prod(axis=2), np.float32)


def _areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[:, 2:4] - boxes[:, :2]).prod(axis=1), np.float32)
