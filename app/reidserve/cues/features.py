"""Raw descriptors of a set of images."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from reidserve.arrays import Floats, Ints

Matrix: TypeAlias = Floats | sparse.csr_array
"""One descriptor, a row for each image. Joint colour histograms are sparse."""

Features = Mapping[str, Matrix]
"""Descriptors by name, all of the same images."""


def select(features: Features, images: Ints) -> Features:
    """The features of some of the images. All of them, in order, are not copied."""
    return {
        name: matrix if np.array_equal(images, np.arange(matrix.shape[0])) else matrix[images]
        for name, matrix in features.items()
    }


def concatenate(batches: Sequence[Features]) -> Features:
    """The features of several batches, one after another."""
    joined = {}
    for name, first in batches[0].items():
        join = sparse.vstack if sparse.issparse(first) else np.vstack
        joined[name] = join([batch[name] for batch in batches])
    return joined
