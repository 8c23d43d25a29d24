"""Computing raw descriptors for any number of crops, a few at a time."""

import copy
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from reidserve.arrays import Pixels
from reidserve.cues.batch import Batch
from reidserve.cues.descriptors import descriptor
from reidserve.cues.features import Features, concatenate
from reidserve.cues.fusion_net import FusionWeights
from reidserve.cues.networks import Networks
from reidserve.cues.weights import Sources
from reidserve.progress import Progress, silent

BATCH_SIZE = 16


class Extractor:
    """Holds the networks, so make one for a process. Safe to share between threads."""

    def __init__(self, sources: Sources) -> None:
        self.networks = Networks(sources)

    def tuned(self, weights: FusionWeights) -> "Extractor":
        """An extractor that shares the networks, but has a fine-tuned fusion net."""
        other = copy.copy(self)
        other.networks = self.networks.tuned(weights)
        return other

    def batches(self, crops: Iterable[Pixels], names: Collection[str]) -> Iterator[Features]:
        """The named descriptors, batch by batch. Crops are read only as they are needed."""
        remaining = iter(crops)
        while some := list(islice(remaining, BATCH_SIZE)):
            batch = Batch(some, self.networks)
            yield {name: descriptor(name).compute(batch) for name in names}

    def extract(
        self,
        crops: Iterable[Pixels],
        count: int,
        names: Collection[str],
        progress: Progress = silent,
    ) -> Features:
        """The named descriptors of `count` crops, at least one."""
        done: list[Features] = []
        for features in self.batches(crops, names):
            done.append(features)
            progress("describing images", min(1, len(done) * BATCH_SIZE / count))
        return concatenate(done)
