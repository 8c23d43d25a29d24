"""Descriptors for images that do not exist, to fill a large gallery."""

from collections.abc import Iterator

import numpy as np

from reidserve.arrays import Floats
from reidserve.matching.reduction import unit

_BATCH = 2048
_NOISE = 0.3
"""As a share of each number's deviation over the real images."""


def mixed(real: Floats, count: int, seed: int = 0) -> Iterator[Floats]:
    """Batches of (images, blocks, components), each image from two real ones.

    Each block takes 30 to 70% of one and the rest of the other, gains noise, and is normalised.
    """
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((_BATCH, *real.shape[1:]), np.float32) * _NOISE * real.std(axis=0)
    for start in range(0, count, _BATCH):
        size = min(_BATCH, count - start)
        first, batch = (real[rng.integers(len(real), size=size)] for _ in range(2))
        first -= batch
        first *= rng.uniform(0.3, 0.7, (size, real.shape[1], 1)).astype(np.float32)
        batch += first
        batch += noise[:size]
        yield unit(batch)
