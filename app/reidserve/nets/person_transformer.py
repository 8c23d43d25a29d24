"""A transformer of DINOv2's design on a small grid of patches, which tells people apart.

Its tokens are pooled by row under a learned attention, which leaves the background out. The
class token is the fusion layer's second branch.
"""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from reidserve.cues.networks import dinov2
from reidserve.cues.networks.definition import Tensors, Weights
from reidserve.cues.networks.dinov2 import EPSILON, PATCH
from reidserve.cues.networks.heads import STRIPES
from reidserve.cues.networks.person_transformer import BACKBONE
from reidserve.nets.eager import eagerly
from reidserve.nets.person_net import Embeddings, Heads, PersonNet, as_stored, standardised

_PACE = 0.1
"""How fast pre-trained numbers move, against the heads' and those of a low-rank change."""


class PersonTransformer(PersonNet):
    """It learns a change to the backbone that it starts from, so weight decay pulls back to that.

    With a `rank`, the change to each layer's matrices is a product of that rank (Hu et al., 2022).
    """

    TUNING_RATE = 6e-4

    def __init__(self, start: Mapping[str, Tensor], grid: tuple[int, int], rank: int = 0) -> None:
        super().__init__()
        channels = len(start["patch_weight"])
        self.grid, self.SIZE = grid, (grid[0] * PATCH, grid[1] * PATCH)
        self.start = nn.Module()
        self.change, self.up, self.down = (nn.ParameterDict() for _ in range(3))
        for name, tensor in start.items():
            self.start.register_buffer(name, tensor, persistent=False)
            if rank and tensor.ndim == 2 and name[0].isdigit():
                self.up[name] = torch.zeros(len(tensor), rank)
                self.down[name] = torch.randn(rank, tensor.shape[1]) / tensor.shape[1] ** 0.5
            elif not name.endswith("_scale"):
                self.change[name] = torch.zeros_like(tensor)
        self.attention = nn.Parameter(torch.zeros(channels))
        self.heads = Heads(channels, channels)

    @classmethod
    def trained(cls, weights: Weights) -> Self:
        return cls.of(weights.tensors())

    @classmethod
    def of(cls, stored: Tensors) -> Self:
        """A net in evaluation mode, from what `stored` gave."""
        tensors = {name: torch.tensor(each).float() for name, each in stored.items()}
        rows, columns = tensors.pop("grid").int().tolist()
        names = [name for name in tensors if name.startswith(BACKBONE)]
        net = cls({n.removeprefix(BACKBONE): tensors.pop(n) for n in names}, (rows, columns))
        net.load_state_dict(net.state_dict() | tensors)
        return net.eval()

    @torch.no_grad()
    def stored(self) -> Tensors:
        backbone = {BACKBONE + name: tensor for name, tensor in self.backbone().items()}
        rest = {"grid": torch.tensor(self.grid), "attention": self.attention}
        return as_stored(backbone | rest | self.heads.state_dict(prefix="heads."))

    def backbone(self) -> dict[str, Tensor]:
        """The parameters for `dinov2.layers`, with their changes."""
        changed = dict(self.start.named_buffers())
        with torch.autocast(self.attention.device.type, enabled=False):
            for name, change in self.change.items():
                pace = _PACE / 3 if name == "patch_weight" else _PACE
                changed[name] = changed[name].add(change, alpha=pace)
            for name, up in self.up.items():
                changed[name] = changed[name].addmm(up, self.down[name])
        return changed

    def tokens(self, images: Tensor) -> list[Tensor]:
        """Each layer's normalised tokens, (images, 1 + cells, channels)."""
        cells = standardised(images).unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH)
        patches = cells.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
        layers = dinov2.layers(eagerly, functional.pad(patches, (0, 0, 1, 0)), self.backbone())
        return [functional.layer_norm(each, each.shape[2:], eps=EPSILON) for each in layers]

    def cells(self, tokens: Tensor) -> Tensor:
        """Tokens on the grid, (images, rows, columns, channels)."""
        cells: Tensor = tokens[:, 1:].float().unflatten(1, self.grid)
        return cells

    def embedded(self, last: Tensor) -> Embeddings:
        """What the heads make of the last layer's tokens."""
        with torch.autocast(last.device.type, enabled=False):
            cells = self.cells(last)
            rows = (cells * (cells @ self.attention).softmax(dim=2)[..., None]).sum(dim=2)
            stripes = rows.unflatten(1, (STRIPES, -1)).mean(dim=2)
            embeddings: Embeddings = self.heads(stripes.mean(dim=1), stripes, last[:, 0].float())
        return embeddings

    def forward(self, images: Tensor) -> Embeddings:
        return self.embedded(self.tokens(images)[-1])
