"""Recognising the images that the shipped networks and the generic model were trained on.

Their people would flatter a validation, so they are never held out. Only checksums are shipped.
"""

import zlib

import numpy as np

from reidserve.arrays import Bools, Floats, Ints
from reidserve.resources import MODELS

SEEN = MODELS / "seen_images.npy"


def fingerprints(thumbnails: Floats) -> Ints:
    """A checksum of each row."""
    return np.array([zlib.crc32(row) for row in thumbnails.astype(np.uint8)], np.int64)


def seen_by_networks(thumbnails: Floats) -> Bools:
    """Which of these images are among the networks' training images."""
    return np.isin(fingerprints(thumbnails), np.load(SEEN))
