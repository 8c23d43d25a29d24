"""Image gradients, as the HOG cue, GOG and the foreground net all take them."""

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.imaging.colour import grey


def gradients(images: Pixels) -> tuple[Floats, Floats]:
    """The magnitude and direction of the grey gradient, each (images, height, width).

    Differences are central, [-1, 0, 1], in grey levels, with the edges repeated. Direction is in
    turns, from -½ to ½: zero is brighter to the right (or flat), and ¼ is brighter below.
    """
    padded = np.pad(grey(images), ((0, 0), (1, 1), (1, 1)), mode="edge").astype(np.float32)
    down = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    right = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    return np.sqrt(down**2 + right**2), np.arctan2(down, right) / np.float32(2 * np.pi)
