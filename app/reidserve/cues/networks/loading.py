"""Loading each network when it is first needed."""

import copy
import threading
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from reidserve.cues.networks.definition import NetWeights, Network, Run, Weights
from reidserve.cues.networks.table import NETWORKS
from reidserve.cues.networks.weights import Sources
from reidserve.errors import WeightsUnavailableError


@dataclass
class _Slot:
    """One network, with a lock of its own, so that loading it holds up no user of another."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    run: Run | None = None


class Networks:
    """The networks that a process has loaded. Safe to share between threads."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._tuned: dict[str, NetWeights] = {}
        self._slots: dict[Network, _Slot] = {}
        # A fine-tuned network is dropped with the model that holds its weights.
        self._tuned_slots: MutableMapping[NetWeights, _Slot] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def tuned(self, weights: NetWeights) -> "Networks":
        """The same networks, with one of them fine-tuned.

        That one is loaded here, and so takes up none of the threads that all searches share.
        """
        other = copy.copy(self)
        other._tuned = {weights.name: weights}
        other.loaded({each.id: each for each in NETWORKS if each.torch_class}[weights.name])
        return other

    def loaded(self, network: Network) -> Run:
        """A network, ready to describe crops."""
        with self._lock:
            if tuned := self._tuned.get(network.id):
                slot = self._tuned_slots.setdefault(tuned, _Slot())
            else:
                slot = self._slots.setdefault(network, _Slot())
        with slot.lock:
            slot.run = slot.run or network.load(self.weights(network))
            return slot.run

    def weights(self, network: Network) -> Weights:
        """Find and check a network's files, unless this installation may not use them."""
        if network.research_only and not self.sources.research_weights:
            raise WeightsUnavailableError(
                f"This model uses {network.id} ({network.terms}), and REID_RESEARCH_WEIGHTS is "
                "false. Switch the gallery to a model without it, or train a new one."
            )
        base = self.weights(network.base) if network.base else None
        file = network.locate(self.sources, network.sha256)
        tuned = self._tuned.get(network.id)
        return Weights(network, file, base, tuned.tensors if tuned else None)
