"""The Deep Decompositional Network, which finds the person in a crop (paper 3.3.2).

As in Luo et al. (2013), three stages take HOG to part maps: one estimates what is occluded, one
completes the features there, and one decomposes the completed features into parts.

The authors' layers are dense. These are convolutional, with a learned bias for each position,
because there are only 800 photos to learn from and 2 MB to hold the result.
"""

from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from reidserve import resources
from reidserve.arrays import Floats, Pixels
from reidserve.imaging.cell_hog import CELL, CHANNELS, cell_hog
from reidserve.imaging.geometry import HEIGHT, WIDTH

PARTS = ("background", "hair", "skin", "upper clothes", "lower clothes", "shoes", "bag")

ROWS, COLUMNS = HEIGHT // CELL, WIDTH // CELL


class Parsing(NamedTuple):
    """What each stage makes of a batch, on the 64×24 grid of cells."""

    occlusion: Tensor
    """(images, 1, 64, 24): the logit that a cell is hidden."""
    completed: Tensor
    """(images, 16, 64, 24): the HOG, with hidden cells filled in."""
    parts: Tensor
    """(images, 7, 64, 24): the logits of `PARTS`, hidden or not."""


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Hourglass(nn.Module):
    """Halve the grid once for each width, then climb back, adding each level on the way."""

    def __init__(self, inputs: int, widths: tuple[int, ...], outputs: int, depth: int) -> None:
        super().__init__()
        steps = list(zip((inputs, *widths), widths, strict=False))
        self.down = nn.ModuleList(
            nn.Sequential(_layer(fine, coarse, 2), *(_layer(coarse, coarse) for _ in range(depth)))
            for fine, coarse in steps
        )
        self.position = nn.Parameter(torch.zeros(widths[0], ROWS // 2, COLUMNS // 2))
        self.up = nn.ModuleList(_layer(coarse, fine) for fine, coarse in reversed(steps[1:]))
        self.merge = _layer(widths[0], widths[0]) if depth else nn.Identity()
        self.head = nn.ConvTranspose2d(widths[0], outputs, 4, stride=2, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        first, *rest = self.down
        features = first(features)
        levels = [features + self.position.to(features.dtype)]
        for down in rest:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up in self.up:
            features = levels.pop() + functional.interpolate(up(features), scale_factor=2)
        output: Tensor = self.head(self.merge(features))
        return output


class DDN(nn.Module):
    """The three stages, trained together."""

    def __init__(self) -> None:
        super().__init__()
        self.occlusion = _Hourglass(CHANNELS, (16, 32, 32), 1, depth=0)
        self.completion = _Hourglass(CHANNELS, (16, 32, 32), CHANNELS, depth=0)
        self.decomposition = _Hourglass(CHANNELS, (32, 64, 96), len(PARTS), depth=1)

    def forward(self, hog: Tensor) -> Parsing:
        """Parse `hog_input` features of shape (images, 16, 64, 24)."""
        occlusion = self.occlusion(hog)
        hidden = occlusion.sigmoid()
        visible = hog * (1 - hidden)
        completed = visible + hidden * self.completion(visible)
        return Parsing(occlusion, completed, self.decomposition(completed))


def hog_input(images: Pixels) -> Tensor:
    """The net's input for (images, 128, 48, 3) bytes, channels last in memory."""
    return torch.from_numpy(cell_hog(images)).permute(0, 3, 1, 2)


def load_ddn() -> DDN:
    """The shipped net, ready for `foreground`. Its model card is models/ddn.md."""
    net = DDN()
    net.load_state_dict(load_file(resources.MODELS / "ddn.safetensors"))
    return net.eval()


@torch.inference_mode()
def foreground(net: DDN, images: Pixels) -> Floats:
    """The probability that each pixel lies in any part of the person, (images, 128, 48)."""
    person = 1 - net(hog_input(images)).parts.softmax(dim=1)[:, :1]
    masks: Floats = functional.interpolate(person, (HEIGHT, WIDTH), mode="bilinear")[:, 0].numpy()
    return masks
