"""Computing raw descriptors for any number of crops, a few at a time."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from reidserve.arrays import Pixels
from reidserve.cues.batch import Batch
from reidserve.cues.descriptors import DESCRIPTORS
from reidserve.cues.features import Features, concatenate
from reidserve.cues.networks import Networks
from reidserve.progress import Progress, silent

BATCH_SIZE = 16


class Extractor:
    """Holds the networks, so make one for a process. Safe to share between threads."""

    def __init__(self, dinov2_dir: Path | None = None, research_weights: bool = True) -> None:
        self.networks = Networks(dinov2_dir, research_weights)

    def batches(self, crops: Iterable[Pixels], names: Collection[str]) -> Iterator[Features]:
        """The named descriptors, batch by batch. Crops are read only as they are needed."""
        remaining = iter(crops)
        while some := list(islice(remaining, BATCH_SIZE)):
            batch = Batch(some, self.networks)
            yield {name: DESCRIPTORS[name].compute(batch) for name in names}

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
