"""Pixels as the input of an ImageNet-style network."""

import torch

from reidserve.arrays import Pixels

_MEAN = torch.tensor([0.485, 0.456, 0.406]) * 255
_DEVIATION = torch.tensor([0.229, 0.224, 0.225]) * 255


def network_input(images: Pixels) -> torch.Tensor:
    """Turn (images, height, width, 3) bytes into standardised (images, 3, height, width)."""
    return ((torch.from_numpy(images) - _MEAN) / _DEVIATION).permute(0, 3, 1, 2)
