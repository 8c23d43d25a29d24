"""Keeping a few sharp, whole and varied crops of a track, however long it lasts."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.imaging.decode import MIN_HEIGHT, MIN_WIDTH
from reidserve.imaging.geometry import HEIGHT, resize
from reidserve.video.frames import Position

MOST_CROPS = 6
_LONGEST_SIDE = 512
_LEAST_SHARE_OF_BEST = 0.5
_LEAST_GAP_SECONDS = 0.25
_EDGE_SHARE = 0.02
"""A box this near the frame's edge, as a share of its own height, may be cut by it."""
_TRUNK_WIDTH = 0.3
"""As a share of a person's height."""


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    frame: int
    """Counted from 1."""
    seconds: float
    box: tuple[int, int, int, int]
    """Left, top, right and bottom in the upright frame, in the pixels that the file stores."""
    quality: float
    """Comparable only within a track."""


@dataclass(frozen=True)
class Track:
    key: str
    """Unique in its video, and the same each time that the video is read."""
    first_seconds: float
    last_seconds: float
    crops: list[Crop]
    """In time order."""


def cut_out(frame: Pixels, box: Floats) -> Pixels:
    """The pixels that a box touches, as a view. None of them, if it lies outside the frame."""
    left, top, right, bottom = _edges(box, *frame.shape[:2])
    return frame[top:bottom, left:right]


def hidden_shares(boxes: Floats) -> Floats:
    """For each of a frame's boxes, (boxes, 4 or more), roughly how much of it shows others.

    Whoever's feet are lower in the frame stands in front. Somebody behind counts half, and so do
    the sides of a wide box, which hold only arms and legs.
    """
    boxes, sizes = boxes[:, :4], boxes[:, 2:4] - boxes[:, :2]
    limbs = np.maximum(sizes[:, :1] - _TRUNK_WIDTH * sizes[:, 1:], 0) / 2
    others = np.stack([boxes, boxes + limbs * (1, 0, -1, 0)])[:, None]
    starts = np.maximum(boxes[:, None, :2], others[..., :2])
    ends = np.minimum(boxes[:, None, 2:], others[..., 2:])
    shared = np.maximum(ends - starts, 0).prod(axis=3).mean(axis=0)
    np.fill_diagonal(shared, 0)
    shared *= np.where(boxes[:, 3] >= boxes[:, 3:4], 1, 0.5)
    return np.asarray(np.minimum(shared.sum(axis=1) / sizes.prod(axis=1), 1), np.float32)


class CropChooser:
    """Holds the best crops of one track so far."""

    def __init__(self, key: str, first: Position, pixel_aspect: float) -> None:
        self.key, self.first, self.last = key, first, first
        self._pixel_aspect = pixel_aspect
        self._crops: list[Crop] = []

    def offer(
        self, frame: Pixels, position: Position, box: Floats, clarity: float, moved: bool = True
    ) -> None:
        """Note a sighting in a frame with square pixels. `clarity` runs from 0 to 1."""
        self.last = position
        pixels = cut_out(frame, box)
        height, width, _ = pixels.shape
        if height < MIN_HEIGHT or width < MIN_WIDTH or (self._crops and not moved):
            return
        quality = max(clarity, 0.01) ** 1.5 * _wholeness(box, *frame.shape[:2]) * _detail(pixels)
        stored = box[:4] / (self._pixel_aspect, 1, self._pixel_aspect, 1)
        edges = _edges(stored, len(frame), round(frame.shape[1] / self._pixel_aspect))
        scale = min(1, _LONGEST_SIDE / max(height, width))
        size = max(MIN_HEIGHT, round(height * scale)), max(MIN_WIDTH, round(width * scale))
        self._crops.append(Crop(resize(pixels, *size).copy(), *position, edges, quality))
        if len(self._crops) > MOST_CROPS:
            del self._crops[int(np.argmin(self._worths()))]

    def track(self) -> Track | None:
        """None if no box was large enough to keep."""
        while self._crops and min(worths := self._worths()) <= 0:
            del self._crops[int(np.argmin(worths))]
        if not self._crops:
            return None
        return Track(self.key, self.first.seconds, self.last.seconds, self._crops)

    def _worths(self) -> list[float]:
        """A crop is worth more the better it is, and the farther in time from any better one.

        It is worth nothing, or less, if it is far worse than the best or next to a better one.
        """
        ranked = sorted(self._crops, key=lambda crop: -crop.quality)
        worths = {ranked[0].frame: math.inf}
        for place, crop in enumerate(ranked[1:], 1):
            gap = min(abs(crop.seconds - better.seconds) for better in ranked[:place])
            share = crop.quality / ranked[0].quality
            is_useful = share >= _LEAST_SHARE_OF_BEST and gap >= _LEAST_GAP_SECONDS
            worths[crop.frame] = share * math.sqrt(gap) if is_useful else share - 1
        return [worths[crop.frame] for crop in self._crops]


def _edges(box: Floats, height: int, width: int) -> tuple[int, int, int, int]:
    left, top, right, bottom = np.clip(box[:4], 0, (width, height) * 2).round().astype(int).tolist()
    return left, top, right, bottom


def _wholeness(box: Floats, height: int, width: int) -> float:
    """Less for each edge of the frame that the box touches, and for a box as wide as two people."""
    left, top, right, bottom = box[:4].tolist()
    margins = np.array([left, top, width - right, height - bottom])
    cuts = int(np.count_nonzero(margins < _EDGE_SHARE * (bottom - top)))
    return float(0.3**cuts * min(1, 0.55 * (bottom - top) / (right - left)) ** 2)


def _detail(crop: Pixels) -> float:
    """Grows with the sharpness, and with the height up to that at which crops are described."""
    grey = cv2.cvtColor(resize(crop), cv2.COLOR_RGB2GRAY)
    edges = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item()
    contrast = cv2.meanStdDev(grey)[1].item()
    return float(((edges + 0.1) / (contrast + 1)) ** 0.75 * min(len(crop) / HEIGHT, 1) ** 0.5)
