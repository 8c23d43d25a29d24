"""Computing raw descriptors for any number of crops, a few at a time."""

import copy
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice

from reidserve.arrays import Pixels
from reidserve.cues.batch import Batch
from reidserve.cues.descriptors import descriptor
from reidserve.cues.features import Features, Matrix, concatenate
from reidserve.cues.networks.definition import NetWeights
from reidserve.cues.networks.loading import Networks
from reidserve.cues.networks.weights import Sources
from reidserve.host import priority
from reidserve.host.cores import thread_count
from reidserve.progress import Progress, silent

BATCH_SIZE = 8


def _starting_order(name: str) -> tuple[bool, bool, str]:
    """Sorts the networks first, then the slow hand-crafted cues."""
    return not descriptor(name).network, not descriptor(name).slow, name


def _compute(batch: Batch, names: Iterable[str]) -> Features:
    priority.give_way()
    return {name: descriptor(name).compute(batch) for name in names}


class _PendingFeatures(Features):
    """Waits only for the descriptor that is asked for, so that its use overlaps slower ones."""

    def __init__(self, families: Mapping[str, Callable[[], Features]]) -> None:
        self._families = families

    def __getitem__(self, name: str) -> Matrix:
        return self._families[name]()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._families)

    def __len__(self) -> int:
        return len(self._families)


class Extractor:
    """Holds the networks, so make one for a process. Safe to share between threads.

    Small networks use several cores wastefully. So each cue runs on one thread, and the cues of a
    batch run side by side, on a thread for each core. Only a lone crop's network takes more. Bulk
    work has a second such pool, so that a lone search never queues behind it.
    """

    def __init__(self, sources: Sources) -> None:
        self.networks = Networks(sources)
        self._threads = thread_count()
        self._pool = ThreadPoolExecutor(self._threads, "cues")
        self._bulk_pool = ThreadPoolExecutor(self._threads, "bulk-cues", priority.mark_as_bulk)

    def tuned(self, weights: NetWeights) -> "Extractor":
        """An extractor that shares the networks, but has one of them fine-tuned."""
        other = copy.copy(self)
        other.networks = self.networks.tuned(weights)
        return other

    def batches(self, crops: Iterable[Pixels], names: Collection[str]) -> Iterator[Features]:
        """The named descriptors, batch by batch. Crops are read only as they are needed."""
        families: dict[str, list[str]] = {}
        for name in sorted(names, key=_starting_order):
            families.setdefault(descriptor(name).family, []).append(name)
        remaining = iter(crops)
        pending: deque[Features] = deque()
        while True:
            while len(pending) <= self._threads // 2 and (some := [*islice(remaining, BATCH_SIZE)]):
                pending.append(self._start(Batch(some, self.networks, names), families.values()))
            if not pending:
                return
            yield pending.popleft()

    def _start(self, batch: Batch, families: Iterable[list[str]]) -> Features:
        """For one crop, waking threads costs more than its quick cues, so the caller does those.

        While other searches keep the cores busy, it does all of them.
        """
        is_single = len(batch.crops) == 1
        is_crowded = not priority.is_bulk() and not priority.is_alone()
        pool = self._bulk_pool if priority.is_bulk() else self._pool
        results: dict[str, Callable[[], Features]] = {}
        for family in families:
            work = partial(_compute, batch, family)
            is_quick = results and not descriptor(family[0]).network
            by_caller = is_single and (is_quick or is_crowded)
            result = cache(work) if by_caller else pool.submit(work).result
            results |= dict.fromkeys(family, result)
        return _PendingFeatures(results)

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
