"""Whitened PCA of each block (paper 3.2.4): raw descriptors to the vectors that are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import linalg, sparse

from reidserve.arrays import Floats, Halves, Ints
from reidserve.cues.descriptors import descriptor
from reidserve.cues.features import Features, Matrix
from reidserve.halves import narrow, widen
from reidserve.matching.blocks import Block, Part
from reidserve.matching.projection import project

IMAGES_PER_COMPONENT = 3
"""Fewer images than this for each component, and whitening would only amplify noise."""

_TINY = 1e-12


def unit(vectors: Floats) -> Floats:
    """Scale along the last axis to length one. Zero stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, _TINY), np.float32)


def _region(part: Part, features: Features) -> Matrix:
    """A part's raw numbers in single precision, (images, numbers)."""
    matrix = features[part.descriptor]
    if part.rows:
        row = matrix.shape[1] // descriptor(part.descriptor).rows
        matrix = matrix[:, part.rows[0] * row : part.rows[1] * row]
    # Training holds its long descriptors in half precision.
    return widen(matrix.view(np.float16)) if matrix.dtype == np.float16 else matrix


@dataclass(frozen=True)
class PartScaling:
    """How a part's numbers are selected, centred and scaled before PCA."""

    columns: Ints | None = None
    """The bins of a sparse descriptor that any training image uses. PCA ignores the others."""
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

    def apply(self, region: Matrix) -> Matrix:
        if self.columns is not None:
            region = region[:, self.columns]
        if self.centre is not None:
            region = region - self.centre
        if self.scale is not None:
            region *= self.scale  # A scale comes with a centre, so this is a copy.
        return region


def _length_factor(part: Part, squares: Floats) -> Floats:
    """The factors, (images, 1), that give rows of these squared lengths the part's weight."""
    return np.asarray(part.weight / np.maximum(np.sqrt(squares), _TINY)[:, None])


def _gram_matrix(matrix: Matrix) -> Floats:
    """The rows' inner products, (images, images). A sparse matrix's common bins are made dense."""
    if not isinstance(matrix, sparse.csr_array):
        return matrix @ matrix.T
    common = np.bincount(matrix.indices, minlength=matrix.shape[1]) > matrix.shape[0] / 16
    rare = matrix[:, ~common]
    return np.asarray(_gram_matrix(matrix[:, common].toarray()) + rare @ rare.T)


@dataclass(frozen=True)
class _GramCache:
    """The Gram matrices of scaled parts, as sums over bands of rows that are each done once."""

    features: Features
    parts: Sequence[Part]
    bands: dict[Part, Floats] = field(default_factory=dict)

    def of(self, part: Part, scaled: Matrix) -> Floats:
        # A standardised part's scale depends on the whole of its region.
        if part.scaling == "standardise":
            return _gram_matrix(scaled)
        start, stop = part.rows or (0, descriptor(part.descriptor).rows)
        alike = (other for other in self.parts if other.descriptor == part.descriptor)
        cuts = sorted({row for other in alike for row in other.rows or () if start < row < stop})
        bands = (replace(part, rows=rows) for rows in pairwise([start, *cuts, stop]))
        return np.asarray(sum(map(self._band, bands)))

    def _band(self, band: Part) -> Floats:
        if band not in self.bands:
            region = _region(band, self.features)
            self.bands[band] = _gram_matrix(PartScaling.fit(band, region).apply(region))
        return self.bands[band]


@dataclass(frozen=True)
class BlockReduction:
    """One block's PCA."""

    block: Block
    scalings: tuple[PartScaling, ...]
    projections: tuple[Floats | Halves, ...]
    """For each part, (numbers, components). The values are exact in half precision."""
    offset: Floats

    def __post_init__(self) -> None:
        """Hold each projection as it is fastest to use: by SciPy if sparse, else by `project`."""
        held = (
            np.asfortranarray(narrow(each)) if scaling.columns is None else widen(narrow(each))
            for scaling, each in zip(self.scalings, self.projections, strict=True)
        )
        object.__setattr__(self, "projections", tuple(held))

    @classmethod
    def fit(cls, block: Block, grams: _GramCache, dimension: int) -> tuple[Self, Floats]:
        """Find the components through the images' Gram matrix, which is the smaller one.

        Its eigenvectors also give those images' own unit vectors, which are returned too.
        """
        scalings, parts, terms = [], [], []
        for part in block.parts:
            region = _region(part, grams.features)
            scalings.append(PartScaling.fit(part, region))
            scaled = scalings[-1].apply(region)
            products = grams.of(part, scaled)
            factor = _length_factor(part, products.diagonal())
            parts.append((scaled, factor))
            terms.append(products * factor * factor.T)
        gram = np.asarray(sum(terms))
        means = gram.mean(axis=0)
        gram -= means
        gram -= gram.mean(axis=1, keepdims=True)
        images = len(gram)
        wanted = max(1, min(dimension, images // IMAGES_PER_COMPONENT))
        energy, axes = linalg.eigh(gram, lower=False, subset_by_index=(images - wanted, images - 1))
        real = np.flatnonzero(energy > max(1e-5 * energy[-1], 1e-6 * images))[::-1]
        energy, axes = energy[real], axes[:, real]
        vectors = (axes - axes.mean(axis=0)) * energy**0.5
        vectors *= (energy / energy.max(initial=0)) ** (-block.whitening / 2)
        mixture = vectors / energy
        projections = tuple(scaled.T @ (mixture * factor) for scaled, factor in parts)
        offset = (means - means.mean()) @ mixture
        return cls(block, tuple(scalings), projections, offset), unit(vectors)

    def transform(self, features: Features) -> Floats:
        """Unit vectors, (images, components)."""
        return unit(self.components(features))

    def components(self, features: Features) -> Floats:
        """The vectors before they are brought to length one."""
        total = -self.offset
        for part, scaling, projection in zip(
            self.block.parts, self.scalings, self.projections, strict=True
        ):
            region = _region(part, features)
            scaled = scaling.apply(region)
            if isinstance(region, sparse.csr_array):
                factor = _length_factor(part, region.power(2).sum(axis=1))
                total = total + (scaled @ projection) * factor
            else:
                total = total + project(scaled, part.weight, projection)
        return total


@dataclass(frozen=True)
class Reduction:
    """The PCA of every block that a model uses."""

    blocks: tuple[BlockReduction, ...]

    @classmethod
    def fit(cls, blocks: Sequence[Block], features: Features, dimension: int) -> Self:
        """Keep up to `dimension` components a block."""
        return cls.fit_transform(blocks, features, dimension)[0]

    @classmethod
    def fit_transform(
        cls,
        blocks: Sequence[Block],
        features: Features,
        dimension: int,
        fixed: Sequence[BlockReduction] = (),
    ) -> tuple[Self, Floats]:
        """Fit `blocks`, append another model's `fixed` ones, and reduce `features` with both."""
        grams = _GramCache(features, [part for block in blocks for part in block.parts])
        fitted = [BlockReduction.fit(block, grams, dimension) for block in blocks]
        fitted += [(each, each.transform(features)) for each in fixed]
        reduction = cls(tuple(each for each, _ in fitted))
        return reduction, reduction._stack([vectors for _, vectors in fitted])

    @property
    def shape(self) -> tuple[int, int]:
        """(blocks, components) of one image's vector. Shorter blocks end in zeros."""
        return len(self.blocks), max(1, *(len(fitted.offset) for fitted in self.blocks))

    @property
    def descriptors(self) -> frozenset[str]:
        return frozenset(part.descriptor for fitted in self.blocks for part in fitted.block.parts)

    def transform(self, features: Features) -> Floats:
        """Reduce raw descriptors to (images, blocks, components)."""
        return unit(self._stack([fitted.components(features) for fitted in self.blocks]))

    def _stack(self, reduced: Sequence[Floats]) -> Floats:
        vectors = np.zeros((len(reduced[0]), *self.shape), np.float32)
        for place, block in enumerate(reduced):
            vectors[:, place, : block.shape[1]] = block
        return vectors
