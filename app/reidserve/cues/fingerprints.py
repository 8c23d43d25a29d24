"""Recognising the images that the shipped networks and the generic model were trained on.

Their people would flatter a validation, so they are never held out. Only checksums are shipped.
"""

import zlib

import numpy as np

from reidserve.arrays import Bools, Floats, Ints
from reidserve.cues.networks.table import NETWORKS


def fingerprints(thumbnails: Floats) -> Ints:
    """A checksum of each row of the `thumbnail` descriptor, (images,)."""
    return np.array([zlib.crc32(row) for row in thumbnails.astype(np.uint8)], np.int64)


def seen_by_networks(thumbnails: Floats) -> Bools:
    """Which of these images any network of the table was trained on, (images,)."""
    files = {network.seen_images for network in NETWORKS if network.seen_images}
    return np.isin(fingerprints(thumbnails), np.concatenate([np.load(file) for file in files]))
