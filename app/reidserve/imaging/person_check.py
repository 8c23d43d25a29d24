"""A small convolutional net that says whether a crop shows one upright person.

It runs on NumPy, whichever model a gallery uses. Its model card is models/person_check.md.
"""

from functools import cache

import cv2
import numpy as np
from safetensors.numpy import load_file

from reidserve import resources
from reidserve.arrays import Floats, Ints, Pixels
from reidserve.imaging.cell_hog import cell_hog
from reidserve.imaging.geometry import resize

INPUT_SIZE = (64, 24)
STRIDES = (2, 2, 1, 2)
"""Of the 3×3 convolutions, each followed by a ReLU. One linear layer then gives the score."""


def shrink(crop: Pixels) -> Pixels:
    """A crop at the net's size, with its levels stretched so that exposure hardly matters."""
    small = resize(crop, *INPUT_SIZE)
    return np.asarray(cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX), np.uint8)


def person_score(crop: Pixels) -> float:
    """The log odds that a 128×48 crop shows one person, as against anything else."""
    weights = _weights()
    features = cell_hog(shrink(crop)[None])[0]
    for layer, stride in enumerate(STRIDES):
        convolved = _convolve(features, weights[f"kernel{layer}"], stride)
        features = np.maximum(convolved + weights[f"bias{layer}"], 0)
    return float(np.vdot(features, weights["head"]) + weights["head_bias"][0])


@cache
def _weights() -> dict[str, Floats]:
    return load_file(resources.MODELS / "person_check.safetensors")


def _convolve(features: Floats, kernel: Floats, stride: int) -> Floats:
    """(rows, columns, inputs) with (3, 3, inputs, outputs), padded with zeros."""
    rows, columns, inputs = features.shape
    padded = np.zeros((rows + 2, columns + 2, inputs), np.float32)
    padded[1:-1, 1:-1] = features
    windows = padded.reshape(-1, inputs).take(_window_cells(rows, columns, stride), axis=0)
    outputs = windows.reshape(-1, 9 * inputs) @ kernel.reshape(9 * inputs, -1)
    return outputs.reshape(*windows.shape[:2], -1)


@cache
def _window_cells(rows: int, columns: int, stride: int) -> Ints:
    """For each output cell, the flat indices of its 3×3 window in the padded grid."""
    cells = np.arange((rows + 2) * (columns + 2)).reshape(rows + 2, columns + 2)
    return np.lib.stride_tricks.sliding_window_view(cells, (3, 3))[::stride, ::stride].copy()
