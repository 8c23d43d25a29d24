"""DINOv2, adapted to tell people apart.

Each of its matrices gains a learned one of low rank (Hu et al., 2022). Only those are shipped, and
once they are added in they cost nothing. The class token is the fusion layer's second branch.
"""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from reidserve.cues.networks import dinov2
from reidserve.cues.networks.definition import Tensors, Weights
from reidserve.cues.networks.dinov2 import CHANNELS, EPSILON, PATCH
from reidserve.cues.networks.heads import STRIPES
from reidserve.nets.eager import eagerly
from reidserve.nets.person_net import Embeddings, Heads, PersonNet, standardised

RANK = 16


class AdaptedDinov2(PersonNet):
    """Its state holds what it adds to DINOv2, and the heads."""

    SIZE = dinov2.SIZE

    def __init__(self, frozen: Tensors) -> None:
        super().__init__()
        self.frozen = nn.Module()
        self.up, self.down = nn.ParameterDict(), nn.ParameterDict()
        for name, tensor in frozen.items():
            self.frozen.register_buffer(name, torch.from_numpy(tensor), persistent=False)
            if tensor.ndim == 2:
                rows, columns = tensor.shape
                self.up[name] = torch.zeros(rows, RANK)
                self.down[name] = torch.randn(RANK, columns) / columns**0.5
        self.heads = Heads(CHANNELS, CHANNELS)

    @classmethod
    def untrained(cls, base: Weights | None) -> Self:
        assert base
        return cls(dinov2.read(base.file))

    def backbone(self) -> dict[str, Tensor]:
        """DINOv2's parameters, adapted."""
        frozen = dict(self.frozen.named_buffers())
        return frozen | {n: torch.addmm(frozen[n], up, self.down[n]) for n, up in self.up.items()}

    def forward(self, images: Tensor) -> Embeddings:
        with torch.autocast(images.device.type, enabled=False):
            parameters = self.backbone()
        cells = standardised(images).unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH)
        patches = cells.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
        *_, last = dinov2.layers(eagerly, functional.pad(patches, (0, 0, 1, 0)), parameters)
        tokens = functional.layer_norm(last, (CHANNELS,), eps=EPSILON)
        stripes = tokens[:, 1:].unflatten(1, (STRIPES, -1)).mean(dim=2)
        with torch.autocast(images.device.type, enabled=False):
            embeddings: Embeddings = self.heads(stripes.mean(dim=1), stripes, tokens[:, 0])
        return embeddings
