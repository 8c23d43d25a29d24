"""Pixels as the input of an ImageNet-style network."""

from functools import cache

import torch
from torch import Tensor

from reidserve.arrays import Pixels


@cache
@torch.inference_mode(False)
def _mean_and_deviation(device: torch.device) -> Tensor:
    return 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=device)


def network_input(images: Pixels | Tensor) -> Tensor:
    """Turn (images, height, width, 3) bytes into standardised (images, 3, height, width)."""
    pixels = torch.as_tensor(images)
    mean, deviation = _mean_and_deviation(pixels.device)
    return pixels.sub(mean).div_(deviation).permute(0, 3, 1, 2)
