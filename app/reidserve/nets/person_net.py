"""What our re-identification networks share: three heads on a backbone."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from reidserve.arrays import Pixels
from reidserve.cues.networks.definition import Tensors, Weights
from reidserve.cues.networks.heads import STRIPES
from reidserve.cues.networks.pixels import DEVIATION, MEAN


@cache
def _statistics(device: torch.device) -> tuple[Tensor, Tensor]:
    with torch.inference_mode(False):
        return torch.tensor(MEAN, device=device), torch.tensor(DEVIATION, device=device)


def standardised(images: Tensor) -> Tensor:
    """Turn (images, height, width, 3) bytes into standardised (images, 3, height, width)."""
    mean, deviation = _statistics(images.device)
    return images.sub(mean).div_(deviation).permute(0, 3, 1, 2)


def as_stored(state: Mapping[str, Tensor]) -> Tensors:
    """Tensors as they are stored: by name, with the matrices in half precision."""
    state = {name: w.half() if w.ndim > 1 else w for name, w in state.items()}
    return {name: state[name].detach().cpu().contiguous().numpy().copy() for name in sorted(state)}


class Embeddings(NamedTuple):
    """What each head makes of a batch."""

    fused: Tensor
    """(images, width): the fusion layer."""
    whole: Tensor
    """(images, width): the backbone, pooled over the image."""
    stripes: Tensor
    """(images, 4, width / 4): the backbone by stripes, from head to feet."""

    def feature(self) -> Tensor:
        """The heads at equal weight in one unit vector, to be compared by cosine."""
        unit = nn.functional.normalize
        heads = (self.fused, self.whole, unit(self.stripes, dim=2).flatten(1))
        return unit(torch.cat([unit(head) for head in heads], dim=1))


def dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs))


class Heads(nn.Module):
    """The fusion layer joins the other two heads and a second branch."""

    def __init__(self, width: int, branch_width: int) -> None:
        super().__init__()
        self.width = width
        self.neck = nn.BatchNorm1d(width)
        self.stripes = nn.ModuleList(dense(width, width // STRIPES) for _ in range(STRIPES))
        self.fusion = dense(2 * width + branch_width, width)

    def forward(self, whole: Tensor, stripes: Tensor, branch: Tensor) -> Embeddings:
        """Embed (images, width), (images, 4, width) and (images, branch width)."""
        whole = self.neck(whole)
        each = zip(self.stripes, stripes.unbind(1), strict=True)
        stripes = torch.stack([head(stripe) for head, stripe in each], dim=1)
        fused = self.fusion(torch.cat([whole, stripes.flatten(1), branch], dim=1))
        return Embeddings(fused, whole, stripes)


class PersonNet(nn.Module):
    """Takes what `inputs` gives, and returns `Embeddings`."""

    SIZE: tuple[int, int]
    """The height and width of its images."""
    TUNING_RATE = 2e-4
    """The learning rate of fine-tuning."""
    heads: Heads

    @staticmethod
    def inputs(images: Pixels) -> list[Tensor]:
        """The work that is done on the CPU, for images of the net's `SIZE`."""
        return [torch.from_numpy(images)]

    @classmethod
    def untrained(cls, base: Weights | None) -> Self:
        """A net that is yet to learn, on the weights of the network that it adapts, if any."""
        return cls()

    @classmethod
    def trained(cls, weights: Weights) -> Self:
        """A net with these weights, in evaluation mode."""
        net = cls.untrained(weights.base)
        net.load_state_dict({name: torch.tensor(w) for name, w in weights.tensors().items()})
        return net.eval()

    def stored(self) -> Tensors:
        """The tensors that `trained` reads."""
        return as_stored(self.state_dict())
