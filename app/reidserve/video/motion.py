"""What moved between two frames, and how the camera did, both measured on thumbnails."""

import math

import cv2
import numpy as np

from reidserve.arrays import Bools, Doubles, Floats, Ints, Pixels

_THUMBNAIL_PIXELS = 384 * 288
_LEAST_CHANGE = 16
"""In levels of 255, in any channel. Noise and compression stay below it."""

# Lengths are in pixels of the thumbnail.
_JOINED_GAP = (13, 5)
"""Changes this near, down and across, belong to one thing."""
_LEAST_HEIGHT = 14
_MARGIN, _MARGIN_SHARE = 4, 0.1

_LEAST_CHANGED_BOX = 0.02
_LEAST_CORNERS = 12


def thumbnail(frame: Pixels) -> Pixels:
    height, width, _ = frame.shape
    scale = min(1.0, math.sqrt(_THUMBNAIL_PIXELS / (height * width)))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), np.uint8)


def changed_pixels(before: Pixels, after: Pixels) -> Bools:
    """Where two thumbnails differ, (height, width), without lone pixels."""
    red, green, blue = cv2.split(cv2.absdiff(before, after))
    return np.asarray(cv2.medianBlur(cv2.max(cv2.max(red, green), blue), 3) > _LEAST_CHANGE)


def changed_boxes(changed: Bools, boxes: Floats) -> Bools:
    """Whether anything moved in each of the boxes, (boxes, 4), given in the mask's pixels."""
    parts = (changed[top:bottom, left:right] for left, top, right, bottom in _whole(boxes))
    return np.array([np.count_nonzero(p) > _LEAST_CHANGED_BOX * p.size for p in parts], bool)


def moving_regions(changed: Bools, people: Floats) -> Ints:
    """Rectangles that do not overlap, (regions, 4), around the changes that may be people.

    A region takes in all of any of the known `people`, (boxes, 4), who moves only an arm.
    """
    joined = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, np.ones(_JOINED_GAP))
    blobs = _outlines(np.asarray(joined, np.uint8))
    tall = blobs[blobs[:, 3] - blobs[:, 1] >= _LEAST_HEIGHT]
    boxes = np.concatenate([tall, people[changed_boxes(changed, people)]])
    margins = _MARGIN + _MARGIN_SHARE * (boxes[:, 3:] - boxes[:, 1:2])
    regions = _whole(boxes + margins * (-1, -1, 1, 1))
    while True:
        covered = np.zeros(changed.shape, np.uint8)
        for left, top, right, bottom in regions:
            covered[top:bottom, left:right] = 1
        count, regions = len(regions), _outlines(covered)
        if len(regions) == count:
            return regions


def camera_motion(before: Pixels, after: Pixels) -> Doubles:
    """The shift, turn and zoom, (2, 3), that takes the scene from one thumbnail to the next."""
    still = np.eye(2, 3)
    if changed_pixels(before, after).mean() < 0.2:
        return still
    first, second = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (before, after))
    corners = cv2.goodFeaturesToTrack(first, 200, 0.01, 12)
    if corners is None:
        return still
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), maxLevel=4)
    if (followed := found.ravel() == 1).sum() < _LEAST_CORNERS:
        return still
    motion, agree = cv2.estimateAffinePartial2D(corners[followed], moved[followed])
    return still if motion is None or agree.sum() < _LEAST_CORNERS else np.asarray(motion, float)


def _whole(boxes: Floats | Doubles) -> Ints:
    return np.asarray(np.maximum(boxes, 0).round(), np.int64)


def _outlines(mask: Pixels) -> Ints:
    """Left, top, right and bottom of each connected part, (parts, 4)."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = np.array([cv2.boundingRect(each) for each in contours], np.int64).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes
