"""Averaging DINOv2's tokens over the person, band by band."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks import dinov2
from reidserve.cues.networks.devices import best_device
from reidserve.cues.networks.dinov2 import CHANNELS, GRID, PATCH, Parameters
from reidserve.cues.networks.onnx_graphs import compiled_operations
from reidserve.cues.networks.operations import Operations, Value
from reidserve.cues.networks.person_net import STRIPES
from reidserve.imaging.geometry import stack

BACKGROUND = 0.02
"""What the background still weighs, so that a band with no person in it has a mean."""

BANDS = 8


def cell_weights(masks: Tensor, rows: int, columns: int) -> Tensor:
    """Foreground masks, (images, height, width), as positive weights on a coarser grid."""
    return functional.adaptive_avg_pool2d(masks, (rows, columns)) + BACKGROUND


def band_shares(weights: Tensor, bands: int) -> Tensor:
    """Turn (images, rows, columns) into (images, bands, cells): each band's weighted mean."""
    own = weights.reshape(len(weights), 1, bands, -1) * torch.eye(bands)[:, :, None]
    return functional.normalize(own.flatten(2), p=1, dim=2)


class Pooled(NamedTuple):
    """Means of normalised tokens."""

    bands: Floats
    """(images, 8 × layers × 384): over the person, after every layer."""
    first: Tensor
    """(images, 384): the last layer's class token."""
    stripes: Tensor
    """(images, 4, 384): the last layer, background included."""


class PooledTokens:
    """DINOv2 with these parameters, ready to describe crops."""

    def __init__(self, parameters: Parameters) -> None:
        placed = {name: each.detach().to(best_device()) for name, each in parameters.items()}
        ones = torch.ones(CHANNELS, device=best_device())

        def pooled(do: Operations[Value], cut: Value, shares: Value) -> Value:
            each = (do.normal(tokens, ones, 0 * ones) for tokens in dinov2.layers(do, cut, placed))
            return do.join([do.product(shares, tokens) for tokens in each])

        tokens = 1 + GRID[0] * GRID[1]
        stripes = band_shares(torch.ones(1, *GRID), STRIPES)[0]
        self._unmasked = torch.block_diag(torch.ones(1, 1), stripes)
        shapes = (tokens, 3 * PATCH**2), (BANDS + 1 + STRIPES, tokens)
        self._run = compiled_operations(pooled, *shapes)

    def __call__(self, crops: Sequence[Pixels], masks: Tensor) -> Pooled:
        images = torch.from_numpy(stack(crops, *dinov2.SIZE))
        masked = functional.pad(band_shares(cell_weights(masks, *GRID), BANDS), (1, 0))
        shares = torch.cat([masked, self._unmasked.expand(len(crops), -1, -1)], dim=1)
        means = self._run(dinov2.patches(images), shares)
        last = means[:, BANDS:, -CHANNELS:]
        return Pooled(means[:, :BANDS].flatten(1).numpy(), last[:, 0], last[:, 1:])
