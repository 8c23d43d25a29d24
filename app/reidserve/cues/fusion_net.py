"""The Feature Fusion Net (paper 3.3.4): a convolutional branch and ELF16, joined by a dense layer.

The convolutional branch is a ResNet-18 whose last stage keeps its resolution. Its early layers
normalise each image by itself, which removes much of a camera's colour cast and contrast.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from reidserve.cues import elf16
from reidserve.cues.onnx_graphs import Compiled, compiled

HEIGHT, WIDTH = 192, 96
ROWS = HEIGHT // 16
"""The height of the last feature map."""
STRIPES = 4
TRUNK_SIZE = 512
STRIPE_SIZE = 128
ELF_SIZE = 96
FUSED_SIZE = 512


class _InstanceNorm(nn.InstanceNorm2d):
    """Instance normalisation that keeps the channels-last layout of the convolutions around it."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).contiguous(memory_format=torch.channels_last)


def _norm(channels: int, per_image: bool) -> nn.Module:
    return _InstanceNorm(channels, affine=True) if per_image else nn.BatchNorm2d(channels)


class _Residual(nn.Module):
    """A ResNet basic block, with the parameter names of the ImageNet checkpoints."""

    def __init__(self, inputs: int, outputs: int, stride: int, per_image: bool) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = _norm(outputs, per_image)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        branch: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return branch.add_(self.downsample(x)).relu_()


def _stage(inputs: int, outputs: int, stride: int, per_image: bool) -> nn.Sequential:
    return nn.Sequential(
        _Residual(inputs, outputs, stride, per_image), _Residual(outputs, outputs, 1, per_image)
    )


class Trunk(nn.Module):
    """ResNet-18 without its classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = _norm(64, per_image=True)
        self.layer1 = _stage(64, 64, 1, per_image=True)
        self.layer2 = _stage(64, 128, 2, per_image=True)
        self.layer3 = _stage(128, 256, 2, per_image=False)
        self.layer4 = _stage(256, TRUNK_SIZE, 1, per_image=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Each stage's feature map, (images, channels, rows, columns)."""
        x = torch.max_pool2d(self.bn1(self.conv1(images)), 3, 2, 1).relu()
        maps = []
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            x = stage(x)
            maps.append(x)
        return maps


class Embeddings(NamedTuple):
    """What each head makes of a batch."""

    fused: Tensor
    """(images, 512): the fusion layer."""
    whole: Tensor
    """(images, 512): the convolutional branch, pooled over the image."""
    stripes: Tensor
    """(images, 4, 128): the convolutional branch by stripes, from head to feet."""

    def feature(self) -> Tensor:
        """The heads at equal weight in one unit vector, to be compared by cosine."""
        unit = nn.functional.normalize
        heads = (self.fused, self.whole, unit(self.stripes, dim=2).flatten(1))
        return unit(torch.cat([unit(head) for head in heads], dim=1))


def _dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs))


class FusionNet(nn.Module):
    """Both branches and the fusion layer."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.neck = nn.BatchNorm1d(TRUNK_SIZE)
        self.stripes = nn.ModuleList(_dense(TRUNK_SIZE, STRIPE_SIZE) for _ in range(STRIPES))
        self.elf = nn.Sequential(_dense(elf16.SIZE, ELF_SIZE), nn.ReLU(), nn.Dropout(0.5))
        self.fusion = _dense(TRUNK_SIZE + STRIPES * STRIPE_SIZE + ELF_SIZE, FUSED_SIZE)

    @property
    def device(self) -> torch.device:
        return self.neck.weight.device

    def forward(self, images: Tensor, elf: Tensor) -> Embeddings:
        """Embed standardised images, whose height is a multiple of 64, with their ELF16."""
        return self.heads(self.trunk(images)[-1], elf)

    def heads(self, feature_map: Tensor, elf: Tensor) -> Embeddings:
        """Embed the trunk's last feature map."""
        # Generalised-mean pooling with exponent 3, by stripe and then over the stripes.
        cubes = feature_map.float().pow(3).unflatten(2, (STRIPES, -1)).mean(dim=(3, 4)) + 1e-6
        whole = self.neck(cubes.mean(dim=2).pow(1 / 3))
        pooled = cubes.pow(1 / 3).unbind(2)
        stripes = torch.stack([head(x) for head, x in zip(self.stripes, pooled, strict=True)], 1)
        fused = self.fusion(torch.cat([whole, stripes.flatten(1), self.elf(elf.sqrt())], dim=1))
        return Embeddings(fused, whole, stripes)


@dataclass(frozen=True, eq=False)
class FusionWeights:
    """A trained net as it is stored, with its matrices in half precision."""

    tensors: dict[str, NDArray[Any]]

    @classmethod
    def of(cls, net: FusionNet) -> Self:
        state = {name: w.half() if w.ndim > 1 else w for name, w in net.state_dict().items()}
        return cls({name: state[name].cpu().contiguous().numpy().copy() for name in sorted(state)})

    @cached_property
    def net(self) -> FusionNet:
        """The net, ready to describe images."""
        net = FusionNet()
        net.load_state_dict({name: torch.tensor(w) for name, w in self.tensors.items()})
        net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        return net.eval()

    @cached_property
    def trunk(self) -> Compiled:
        return compiled(self.net.trunk, (3, HEIGHT, WIDTH))
