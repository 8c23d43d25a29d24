"""The networks behind the learned cues, each loaded when it is first needed."""

import copy
import threading
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from safetensors.numpy import load_file

from reidserve.cues.networks.adapted_dinov2 import AdaptedCues, AdaptedDinov2
from reidserve.cues.networks.dinov2 import Parameters, read
from reidserve.cues.networks.embedder import Embedder
from reidserve.cues.networks.fusion_net import FusionCue, FusionNet
from reidserve.cues.networks.onnx_graphs import Compiled, compiled
from reidserve.cues.networks.person_net import NetWeights
from reidserve.cues.networks.pooling import PooledTokens
from reidserve.cues.networks.weights import (
    ADAPTED_DINOV2,
    DDN,
    DINOV2,
    FUSION_NET,
    Sources,
    Weights,
    dinov2_file,
    file_sha256,
)
from reidserve.errors import WeightsUnavailableError
from reidserve.imaging import cell_hog, foreground

_Network = TypeVar("_Network")


@dataclass
class _Slot:
    """One network, with a lock of its own, so that loading it holds up no user of another."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    network: object = None


class Networks:
    """Safe to share between threads."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._tuned: NetWeights | None = None
        self._loaded: MutableMapping[Any, _Slot] = {}
        # A model's own net goes when the model does.
        self._loaded_tuned: MutableMapping[Any, _Slot] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def tuned(self, weights: NetWeights) -> "Networks":
        """The same networks, with these weights in place of the shipped ones of their name.

        That network is loaded here, and so takes up none of the threads that all searches share.
        """
        other = copy.copy(self)
        other._tuned = weights
        (other.fusion if weights.name == FUSION_NET.name else other.adapted)()
        return other

    def dinov2(self) -> PooledTokens:
        return self._get(DINOV2, lambda: PooledTokens(self._dinov2()))

    def ddn(self) -> Compiled:
        shape = (cell_hog.CHANNELS, foreground.ROWS, foreground.COLUMNS)
        return self._get(DDN, lambda: compiled(foreground.Person(foreground.load_ddn()), shape))

    def fusion(self) -> FusionCue:
        return self._get(FUSION_NET, lambda: FusionCue(self.fusion_net()))

    def adapted(self) -> AdaptedCues:
        return self._get(ADAPTED_DINOV2, lambda: AdaptedCues(self.adapted_net()))

    def fusion_net(self) -> FusionNet:
        """A copy of its own for each caller, like the next."""
        return self._trained(FUSION_NET).put_into(FusionNet())

    def adapted_net(self) -> AdaptedDinov2:
        return self._trained(ADAPTED_DINOV2).put_into(AdaptedDinov2(self._dinov2()))

    def embedder(self, weights: Weights) -> Embedder:
        path = self.sources.embedder
        if path is None or file_sha256(path) != weights.sha256:
            raise WeightsUnavailableError(
                f"This model uses the ONNX embedder with SHA-256 {weights.sha256}. Set "
                "REID_EMBEDDER to that file, or switch the gallery to another model."
            )
        return self._get(weights, lambda: Embedder(path))

    def _dinov2(self) -> Parameters:
        return read(dinov2_file(self.sources.dinov2_dir))

    def _own(self, weights: Weights) -> NetWeights | None:
        return self._tuned if self._tuned and self._tuned.name == weights.name else None

    def _trained(self, weights: Weights) -> NetWeights:
        return self._own(weights) or NetWeights(weights.name, load_file(weights.shipped_path))

    def _get(self, weights: Weights, load: Callable[[], _Network]) -> _Network:
        if weights.research_only and not self.sources.research_weights:
            raise WeightsUnavailableError(
                f"This model uses {weights.name} ({weights.terms}), and REID_RESEARCH_WEIGHTS is "
                "false. Switch the gallery to a model without it, or train a new one."
            )
        own = self._own(weights)
        key, loaded = (own, self._loaded_tuned) if own else (weights, self._loaded)
        with self._lock:
            slot = loaded.setdefault(key, _Slot())
        with slot.lock:
            if slot.network is None:
                slot.network = load()
            return cast(_Network, slot.network)
