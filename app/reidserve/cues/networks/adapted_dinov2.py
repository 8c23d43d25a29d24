"""DINOv2, adapted to tell people apart.

Each of its matrices gains a learned one of low rank (Hu et al., 2022). Only those are shipped, and
once they are added in they cost nothing. The class token is the fusion layer's second branch.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks import dinov2
from reidserve.cues.networks.dinov2 import CHANNELS, Parameters
from reidserve.cues.networks.operations import EPSILON, Eager
from reidserve.cues.networks.person_net import STRIPES, Embeddings, Heads, PersonNet
from reidserve.cues.networks.pooling import PooledTokens
from reidserve.cues.networks.weights import ADAPTED_DINOV2

RANK = 16


class AdaptedDinov2(PersonNet):
    """Its state holds what it adds to DINOv2, and the heads."""

    NAME = ADAPTED_DINOV2.name
    SIZE = dinov2.SIZE

    def __init__(self, frozen: Parameters) -> None:
        super().__init__()
        self.frozen = nn.Module()
        self.up, self.down = nn.ParameterDict(), nn.ParameterDict()
        for name, tensor in frozen.items():
            self.frozen.register_buffer(name, tensor, persistent=False)
            if tensor.ndim == 2:
                rows, columns = tensor.shape
                self.up[name] = torch.zeros(rows, RANK)
                self.down[name] = torch.randn(RANK, columns) / columns**0.5
        self.heads = Heads(CHANNELS, CHANNELS)

    def backbone(self) -> Parameters:
        """DINOv2's parameters, adapted."""
        frozen = dict(self.frozen.named_buffers())
        return frozen | {n: torch.addmm(frozen[n], up, self.down[n]) for n, up in self.up.items()}

    def forward(self, images: Tensor) -> Embeddings:
        with torch.autocast(images.device.type, enabled=False):
            parameters = self.backbone()
        *_, last = dinov2.layers(Eager(), dinov2.patches(images), parameters)
        tokens = functional.layer_norm(last, (CHANNELS,), eps=EPSILON)
        stripes = tokens[:, 1:].unflatten(1, (STRIPES, -1)).mean(dim=2)
        with torch.autocast(images.device.type, enabled=False):
            return _embed(self.heads, tokens[:, 0], stripes)


def _embed(heads: Heads, first: Tensor, stripes: Tensor) -> Embeddings:
    embeddings: Embeddings = heads(stripes.mean(dim=1), stripes, first)
    return embeddings


class AdaptedCues:
    """A trained net, ready to describe crops."""

    def __init__(self, net: AdaptedDinov2) -> None:
        self._tokens, self._heads = PooledTokens(net.backbone()), net.heads

    @torch.no_grad()
    def __call__(self, crops: Sequence[Pixels], masks: Tensor) -> tuple[Floats, Floats]:
        """Every layer's tokens in bands, and the embedding."""
        pooled = self._tokens(crops, masks)
        embeddings = _embed(self._heads, pooled.first, pooled.stripes)
        return pooled.bands, embeddings.feature().numpy()
