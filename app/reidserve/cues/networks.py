"""The networks behind the learned cues, each loaded when it is first needed."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import torch
from safetensors.torch import load_file

from reidserve.cues.dinov2 import Dinov2
from reidserve.cues.fusion_net import FusionNet
from reidserve.cues.weights import DDN, DINOV2, FUSION_NET, Weights, dinov2_file
from reidserve.errors import WeightsUnavailableError
from reidserve.imaging import foreground

_Network = TypeVar("_Network")


def _load_fusion_net() -> FusionNet:
    net = FusionNet()
    net.load_state_dict(load_file(FUSION_NET.shipped_path))
    return net.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload,no-any-return]


class Networks:
    """Safe to share between threads."""

    def __init__(self, dinov2_dir: Path | None, research_weights: bool) -> None:
        self._dinov2_dir = dinov2_dir
        self._research_weights = research_weights
        self._loaded: dict[Weights, Any] = {}
        self._lock = threading.Lock()

    def dinov2(self) -> Dinov2:
        return self._get(DINOV2, lambda: Dinov2(dinov2_file(self._dinov2_dir)))

    def ddn(self) -> foreground.DDN:
        return self._get(DDN, foreground.load_ddn)

    def fusion_net(self) -> FusionNet:
        return self._get(FUSION_NET, _load_fusion_net)

    def _get(self, weights: Weights, load: Callable[[], _Network]) -> _Network:
        if weights.research_only and not self._research_weights:
            raise WeightsUnavailableError(
                f"This model uses {weights.name} ({weights.terms}), and REID_RESEARCH_WEIGHTS is "
                "false. Switch the gallery to a model without it, or train a new one."
            )
        with self._lock:
            if weights not in self._loaded:
                self._loaded[weights] = load()
            return cast(_Network, self._loaded[weights])
