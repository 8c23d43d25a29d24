"""Computing raw descriptors for any number of crops, a few at a time."""

import copy
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import torch
from threadpoolctl import threadpool_limits

from reidserve.arrays import Pixels
from reidserve.cues.batch import Batch
from reidserve.cues.descriptors import descriptor
from reidserve.cues.features import Features, Matrix, concatenate
from reidserve.cues.networks import Networks
from reidserve.cues.person_net import NetWeights
from reidserve.cues.weights import Sources
from reidserve.progress import Progress, silent

BATCH_SIZE = 8
_SLOWEST = ("adapted", "dinov2", "embedder", "fusion", "gog")


def keep_to_this_thread() -> None:
    """Keep torch from spreading its work. OpenMP's setting holds for one thread."""
    torch.get_num_threads()  # Its first call in a thread would undo the limit.
    threadpool_limits(1, "openmp")


def _compute(batch: Batch, names: Iterable[str]) -> Features:
    return {name: descriptor(name).compute(batch) for name in names}


class _Coming(Features):
    """Waits only for the descriptor that is asked for, so that its use overlaps slower ones."""

    def __init__(self, futures: Mapping[str, Future[Features]]) -> None:
        self._futures = futures

    def __getitem__(self, name: str) -> Matrix:
        return self._futures[name].result()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._futures)

    def __len__(self) -> int:
        return len(self._futures)


class Extractor:
    """Holds the networks, so make one for a process. Safe to share between threads.

    Small networks use several cores badly. So each cue runs on one thread, and the cues of a batch
    run side by side, on as many threads as torch would use.
    """

    def __init__(self, sources: Sources) -> None:
        self.networks = Networks(sources)
        self._threads = torch.get_num_threads()
        self._pool = ThreadPoolExecutor(self._threads, "cues", keep_to_this_thread)

    def tuned(self, weights: NetWeights) -> "Extractor":
        """An extractor that shares the networks, but has one of them fine-tuned."""
        other = copy.copy(self)
        other.networks = self.networks.tuned(weights)
        return other

    def batches(self, crops: Iterable[Pixels], names: Collection[str]) -> Iterator[Features]:
        """The named descriptors, batch by batch. Crops are read only as they are needed."""
        # Descriptors whose names begin alike share their work. The slow ones are started first.
        families: dict[str, list[str]] = {}
        for name in sorted(names, key=lambda name: (not name.startswith(_SLOWEST), name)):
            families.setdefault(name.partition("_")[0], []).append(name)
        remaining = iter(crops)
        pending: deque[Features] = deque()
        while True:
            while len(pending) <= self._threads // 2 and (some := [*islice(remaining, BATCH_SIZE)]):
                batch = Batch(some, self.networks, names)
                futures: dict[str, Future[Features]] = {}
                for family in families.values():
                    futures |= dict.fromkeys(family, self._pool.submit(_compute, batch, family))
                pending.append(_Coming(futures))
            if not pending:
                return
            yield pending.popleft()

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
            done.append(dict(features))
            progress("describing images", min(1, len(done) * BATCH_SIZE / count))
        return concatenate(done)
