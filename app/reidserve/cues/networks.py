"""The networks behind the learned cues, each loaded when it is first needed."""

import copy
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from safetensors.numpy import load_file

from reidserve.cues.dinov2 import Dinov2
from reidserve.cues.embedder import Embedder
from reidserve.cues.fusion_net import FusionWeights
from reidserve.cues.onnx_graphs import Compiled, compiled
from reidserve.cues.weights import (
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


class Networks:
    """Safe to share between threads."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self._tuned: FusionWeights | None = None
        self._loaded: dict[Weights, Any] = {}
        self._lock = threading.Lock()

    def tuned(self, weights: FusionWeights) -> "Networks":
        """The same networks, with another fusion net in place of the shipped one."""
        other = copy.copy(self)
        other._tuned = weights
        return other

    def dinov2(self) -> Dinov2:
        return self._get(DINOV2, lambda: Dinov2(dinov2_file(self.sources.dinov2_dir)))

    def ddn(self) -> Compiled:
        shape = (cell_hog.CHANNELS, foreground.ROWS, foreground.COLUMNS)
        return self._get(DDN, lambda: compiled(foreground.load_ddn(), shape))

    def fusion(self) -> FusionWeights:
        shipped = self._get(FUSION_NET, lambda: FusionWeights(load_file(FUSION_NET.shipped_path)))
        return self._tuned or shipped

    def embedder(self, weights: Weights) -> Embedder:
        path = self.sources.embedder
        if path is None or file_sha256(path) != weights.sha256:
            raise WeightsUnavailableError(
                f"This model uses the ONNX embedder with SHA-256 {weights.sha256}. Set "
                "REID_EMBEDDER to that file, or switch the gallery to another model."
            )
        return self._get(weights, lambda: Embedder(path))

    def _get(self, weights: Weights, load: Callable[[], _Network]) -> _Network:
        if weights.research_only and not self.sources.research_weights:
            raise WeightsUnavailableError(
                f"This model uses {weights.name} ({weights.terms}), and REID_RESEARCH_WEIGHTS is "
                "false. Switch the gallery to a model without it, or train a new one."
            )
        with self._lock:
            if weights not in self._loaded:
                self._loaded[weights] = load()
            return cast(_Network, self._loaded[weights])
