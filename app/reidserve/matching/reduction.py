"""Whitened PCA of each block (paper 3.2.4): raw descriptors to the vectors that are stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse

from reidserve.arrays import Floats, Ints
from reidserve.cues.descriptors import descriptor
from reidserve.cues.features import Features, Matrix
from reidserve.matching.blocks import Block, Part

IMAGES_A_COMPONENT = 3
"""Fewer images than this for each component, and whitening would only amplify noise."""

_TINY = 1e-12


def unit(vectors: Floats) -> Floats:
    """Scale along the last axis to length one. Zero stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, _TINY), np.float32)


def _region(part: Part, features: Features) -> Matrix:
    matrix = features[part.descriptor]
    if part.rows is None:
        return matrix
    row = matrix.shape[1] // descriptor(part.descriptor).rows
    return matrix[:, part.rows[0] * row : part.rows[1] * row]


@dataclass(frozen=True)
class PartScaling:
    """What the training images fix about a part before PCA."""

    columns: Ints | None = None
    """Of a sparse descriptor, the bins that any training image uses. PCA ignores the others."""
    centre: Floats | None = None
    scale: Floats | None = None

    @classmethod
    def fit(cls, part: Part, region: Matrix) -> Self:
        if isinstance(region, sparse.csr_array):
            return cls(columns=np.flatnonzero(np.bincount(region.indices)))
        if part.scaling == "none":
            return cls()
        if part.scaling == "centre":
            return cls(centre=region.mean(axis=0))
        deviation = region.std(axis=0)
        return cls(
            centre=region.mean(axis=0), scale=1 / (deviation + 0.01 * deviation.mean() + 1e-6)
        )

    def apply(self, part: Part, region: Matrix) -> tuple[Matrix, Floats]:
        """The scaled region, and the factor, (images, 1), that brings each row to its length."""
        if isinstance(region, sparse.csr_array):
            squares = region.power(2).sum(axis=1)
            region = region[:, self.columns]
        else:
            if self.centre is not None:
                region = region - self.centre
            if self.scale is not None:
                region = region * self.scale
            squares = np.vecdot(region, region)
        return region, part.weight / np.maximum(np.sqrt(squares), _TINY)[:, None]


@dataclass(frozen=True)
class BlockReduction:
    """One block's PCA."""

    block: Block
    scalings: tuple[PartScaling, ...]
    projections: tuple[Floats, ...]
    """For each part, (numbers, components). The values are exact in half precision."""
    offset: Floats

    @classmethod
    def fit(cls, block: Block, features: Features, dimension: int) -> Self:
        """Find the components through the images' Gram matrix, which is the smaller one."""
        scalings, centred, means = [], [], []
        for part in block.parts:
            region = _region(part, features)
            scalings.append(PartScaling.fit(part, region))
            scaled, factor = scalings[-1].apply(part, region)
            dense = (scaled.toarray() if isinstance(scaled, sparse.csr_array) else scaled) * factor
            means.append(dense.mean(axis=0))
            dense -= means[-1]
            centred.append(dense)
        images = len(centred[0])
        wanted = max(1, min(dimension, images // IMAGES_A_COMPONENT))
        gram = sum(dense @ dense.T for dense in centred)
        energy, axes = linalg.eigh(gram, subset_by_index=(images - wanted, images - 1))
        energy, axes = energy[::-1], axes[:, ::-1]
        real = energy > max(1e-5 * energy[0], 1e-6)
        mixture = (
            axes[:, real]
            * energy[real] ** -0.5
            * (energy[real] / energy[0]) ** (-block.whitening / 2)
        )
        projections = [
            (dense.T @ mixture).astype(np.float16).astype(np.float32) for dense in centred
        ]
        offset = np.sum([m @ p for m, p in zip(means, projections, strict=True)], axis=0)
        return cls(block, tuple(scalings), tuple(projections), offset)

    def transform(self, features: Features) -> Floats:
        """Unit vectors, (images, components)."""
        total = -self.offset
        for part, scaling, projection in zip(
            self.block.parts, self.scalings, self.projections, strict=True
        ):
            scaled, factor = scaling.apply(part, _region(part, features))
            total = total + (scaled @ projection) * factor
        return unit(total)


@dataclass(frozen=True)
class Reduction:
    """The PCA of every block that a model uses."""

    blocks: tuple[BlockReduction, ...]

    @classmethod
    def fit(cls, blocks: Sequence[Block], features: Features, dimension: int) -> Self:
        """Keep up to `dimension` components a block."""
        return cls(tuple(BlockReduction.fit(block, features, dimension) for block in blocks))

    @property
    def shape(self) -> tuple[int, int]:
        """(blocks, components) of one image's vector. Shorter blocks end in zeros."""
        return len(self.blocks), max(1, *(len(fitted.offset) for fitted in self.blocks))

    @property
    def descriptors(self) -> frozenset[str]:
        return frozenset(part.descriptor for fitted in self.blocks for part in fitted.block.parts)

    def transform(self, features: Features) -> Floats:
        """Reduce raw descriptors to (images, blocks, components)."""
        reduced = [fitted.transform(features) for fitted in self.blocks]
        vectors = np.zeros((len(reduced[0]), *self.shape), np.float32)
        for place, block in enumerate(reduced):
            vectors[:, place, : block.shape[1]] = block
        return vectors
