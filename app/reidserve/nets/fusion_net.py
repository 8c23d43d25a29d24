"""The Feature Fusion Net (paper 3.3.4): a convolutional branch and ELF16, joined by a dense layer.

The convolutional branch is a ResNet-18 whose last stage keeps its resolution. Its early layers
normalise each image by itself, which removes much of a camera's colour cast and contrast.
"""

import torch
from torch import Tensor, nn

from reidserve.arrays import Pixels
from reidserve.cues.handcrafted import elf16
from reidserve.cues.networks import fusion_net
from reidserve.cues.networks.heads import STRIPES
from reidserve.nets.person_net import Embeddings, Heads, PersonNet, dense, standardised

TRUNK_SIZE = 512
ELF_SIZE = 32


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

    def forward(self, images: Tensor) -> Tensor:
        """The last feature map, (images, channels, rows, columns)."""
        x = torch.max_pool2d(self.bn1(self.conv1(images)), 3, 2, 1).relu()
        feature_map: Tensor = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return feature_map


class FusionNet(PersonNet):
    """Both branches and the fusion layer."""

    SIZE = fusion_net.SIZE

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.elf = nn.Sequential(dense(elf16.SIZE, ELF_SIZE), nn.ReLU(), nn.Dropout(0.5))
        self.heads = Heads(TRUNK_SIZE, ELF_SIZE)

    @staticmethod
    def inputs(images: Pixels) -> list[Tensor]:
        return [torch.from_numpy(images), torch.from_numpy(elf16.elf16(list(images)))]

    def forward(self, images: Tensor, elf: Tensor) -> Embeddings:
        feature_map = self.trunk(standardised(images))
        with torch.autocast(elf.device.type, enabled=False):
            # Generalised-mean pooling with exponent 3, by stripe and then over the stripes.
            cubes = feature_map.float().pow(3).unflatten(2, (STRIPES, -1)).mean(dim=(3, 4)) + 1e-6
            whole, stripes = cubes.mean(dim=2).pow(1 / 3), cubes.pow(1 / 3).mT
            embeddings: Embeddings = self.heads(whole, stripes, self.elf(elf.sqrt()))
        return embeddings
