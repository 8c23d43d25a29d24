"""A product-quantized (PQ) faiss index, which narrows a large gallery to some thousand candidates.

It takes a few dozen bytes an image and is scanned whole, four bits at a time in SIMD registers.
So there are no clusters that a probe or a filter could miss. A large one is split into shards,
which are scanned side by side, since one core's memory bandwidth limits a scan.
"""

from dataclasses import dataclass, replace

import faiss
import numpy as np

from reidserve.arrays import Bools, Floats, Halves, Ints
from reidserve.storage.index.parallel import side_by_side
from reidserve.storage.index.quantization import Rows, dequantize
from reidserve.storage.index.selection import Projection

SUBQUANTIZERS = ((250_000, 64), (20_000, 48))
"""Pairs of a least number of images and the four-bit subquantizers to use from there on."""

TRAINING_QUERIES = 1024
"""How many stored descriptors stand in for probes when a PQ index is fitted."""

SHARD_ROWS = 2**19

_TRAINING_ROWS = 4096
_BATCH = 16_384
_SUBSPACE = 3
"""How many directions each subquantizer encodes."""


def subquantizers_for(images: int) -> int:
    """Zero for a gallery that is too small to need a PQ index."""
    return next((count for least, count in SUBQUANTIZERS if images >= least), 0)


@dataclass(frozen=True)
class PqIndex:
    """It holds a vector index's first rows. It is immutable, so any thread can search it."""

    fitted_on: int
    """How many rows there were when it was fitted."""
    centre: Floats
    """The mean index vector, (dimension,)."""
    image_axes: Floats
    """Maps a centred index vector to the quantized directions, (dimension, directions)."""
    query_axes: Floats
    """Maps a query to those directions so that inner products are kept. The same shape."""
    trained: faiss.Index
    """The codebooks, with no rows. Each shard starts as a copy, so their scores are comparable."""
    shards: tuple[faiss.Index, ...] = ()
    """Each holds `SHARD_ROWS` rows, and the last one the rest."""

    @staticmethod
    def fit(rows: Rows, projection: Projection, probes: Halves) -> "PqIndex":
        """Index the rows, spending the bits where their scores for such probes vary most.

        `probes` are stored descriptors, (probes, descriptor dimension).
        """
        queries = np.stack([projection.index_query(probe[None]) for probe in probes])
        sample = dequantize(rows[np.random.default_rng(0).integers(len(rows), size=_TRAINING_ROWS)])
        centre = sample.mean(axis=0)
        # In these coordinates queries are white, so an error costs the same in every direction.
        energy, axes = np.linalg.eigh(queries.T.astype(np.float64) @ queries / len(queries))
        spread = np.sqrt(np.maximum(energy, 0) + 1e-4 * energy.mean() + 1e-12)
        weighted = (sample - centre) @ (axes * spread)
        principal = np.linalg.eigh(weighted.T @ weighted)[1][:, ::-1]

        count = min(subquantizers_for(len(rows)), -(-len(principal) // _SUBSPACE))
        # Directions are dealt out back and forth, so that the subspaces have similar variance.
        order = np.arange(_SUBSPACE * count).reshape(_SUBSPACE, count)
        order[1::2] = order[1::2, ::-1]
        principal = np.pad(principal, ((0, 0), (0, _SUBSPACE)))[:, order.T.ravel()]
        image_axes = (axes * spread @ principal).astype(np.float32)
        query_axes = (axes / spread @ principal).astype(np.float32)
        index = faiss.index_factory(order.size, f"PQ{count}x4fs_64", faiss.METRIC_INNER_PRODUCT)
        index.train((sample - centre) @ image_axes)
        return PqIndex(len(rows), centre, image_axes, query_axes, index).extended(rows)

    @property
    def size(self) -> int:
        return sum(shard.ntotal for shard in self.shards)

    def can_grow_to(self, size: int) -> bool:
        """False if so many rows call for fitting it again."""
        same_kind = subquantizers_for(size) == subquantizers_for(self.fitted_on)
        return same_kind and size < 2 * self.fitted_on

    def extended(self, rows: Rows) -> "PqIndex":
        """A copy that also holds those of the rows that come after its own."""
        shards = list(self.shards)
        for number in range(self.size // SHARD_ROWS, -(-len(rows) // SHARD_ROWS)):
            shard = faiss.clone_index(shards.pop() if number < len(shards) else self.trained)
            own = rows[number * SHARD_ROWS : (number + 1) * SHARD_ROWS]
            for start in range(shard.ntotal, len(own), _BATCH):
                shard.add((dequantize(own[start : start + _BATCH]) - self.centre) @ self.image_axes)
            shards.append(shard)
        return replace(self, shards=tuple(shards))

    def search(self, query: Floats, eligible: Bools, count: int) -> Ints:
        """The numbers, rising, of up to `count` eligible rows with the best approximate scores."""
        turned = (query @ self.query_axes)[None]

        def scan(number: int) -> tuple[Floats, Ints]:
            start = number * SHARD_ROWS
            bits = np.packbits(eligible[start : start + SHARD_ROWS], bitorder="little")
            # faiss's stubs lack its constructors' Python forms, which keep their arguments alive.
            selector = faiss.IDSelectorBitmap(bits)  # type: ignore[call-arg,arg-type]
            parameters = faiss.SearchParameters(sel=selector)  # type: ignore[call-arg]
            scores, found = self.shards[number].search(turned, count, params=parameters)
            return scores[found >= 0], start + found[found >= 0]

        scanned = side_by_side(scan, range(len(self.shards)))
        scores, found = map(np.concatenate, zip(*scanned, strict=True))
        return np.sort(
            found[np.argpartition(-scores, count)[:count]] if len(found) > count else found
        )
