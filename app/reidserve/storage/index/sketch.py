"""A faiss index of a few dozen bytes an image, which narrows a large gallery to some thousands.

It is scanned whole, four bits at a time in SIMD registers. There are no clusters that a probe or a
filter could miss.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import faiss
import numpy as np

from reidserve.arrays import Bools, Floats, Halves, Ints
from reidserve.storage.index.codes import Codes
from reidserve.storage.index.selection import Projection

KINDS = ((250_000, 64), (20_000, 48))
"""From how many images on, how many four-bit parts. A smaller gallery needs no sketch."""

_SAMPLE = 4096
_BATCH = 16_384
_PART = 3
"""How many directions share four bits."""


def parts_for(images: int) -> int:
    return next((parts for fewest, parts in KINDS if images >= fewest), 0)


@dataclass(frozen=True)
class Sketch:
    """Covers an index's first rows. It never changes, so any number of threads can search it."""

    QUERIES: ClassVar[int] = 1024
    """How many stored descriptors to fit it with."""

    fitted_on: int
    """How many rows there were when it was fitted."""
    centre: Floats
    image_axes: Floats
    query_axes: Floats
    index: faiss.Index

    @staticmethod
    def fit(codes: Codes, projection: Projection, probes: Halves) -> "Sketch":
        """An empty sketch that spends its bits where these rows' scores for such probes vary."""
        queries = np.stack([projection.index_query(probe[None]) for probe in probes])
        rows = len(codes.steps)
        sample = codes.select(np.random.default_rng(0).integers(rows, size=_SAMPLE)).vectors()
        centre = sample.mean(axis=0)
        # In these coordinates queries are white, so an error costs the same in every direction.
        energy, axes = np.linalg.eigh(queries.T.astype(np.float64) @ queries / len(queries))
        spread = np.sqrt(np.maximum(energy, 0) + 1e-4 * energy.mean() + 1e-12)
        weighted = (sample - centre) @ (axes * spread)
        main = np.linalg.eigh(weighted.T @ weighted)[1][:, ::-1]

        parts = min(parts_for(rows), -(-len(main) // _PART))
        main = np.pad(main, ((0, 0), (0, _PART)))
        # Directions are dealt to the parts back and forth, so that the parts are equally strong.
        order = np.arange(_PART * parts).reshape(_PART, parts)
        order[1::2] = order[1::2, ::-1]
        main = main[:, order.T.ravel()]
        image_axes = (axes * spread @ main).astype(np.float32)
        index = faiss.index_factory(_PART * parts, f"PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
        index.train((sample - centre) @ image_axes)
        return Sketch(rows, centre, image_axes, (axes / spread @ main).astype(np.float32), index)

    @property
    def rows(self) -> int:
        return int(self.index.ntotal)

    def suits(self, rows: int) -> bool:
        """Whether it may grow to this many rows, or has to be fitted again."""
        return rows < 2 * self.fitted_on and parts_for(rows) == parts_for(self.fitted_on)

    def covering(self, codes: Codes) -> "Sketch":
        """A copy that also covers the rows added since."""
        index = faiss.clone_index(self.index)
        for start in range(self.rows, len(codes.steps), _BATCH):
            vectors = codes.select(slice(start, start + _BATCH)).vectors()
            index.add((vectors - self.centre) @ self.image_axes)
        return replace(self, index=index)

    def best(self, query: Floats, eligible: Bools, count: int) -> Ints:
        """Up to `count` eligible rows that seem best, in rising order."""
        # faiss's stubs lack the Python forms of its constructors, which keep their arguments alive.
        selector = faiss.IDSelectorBitmap(np.packbits(eligible, bitorder="little"))  # type: ignore[call-arg,arg-type]
        parameters = faiss.SearchParameters(sel=selector)  # type: ignore[call-arg]
        _, found = self.index.search((query @ self.query_axes)[None], count, params=parameters)
        return np.sort(found[found >= 0])
