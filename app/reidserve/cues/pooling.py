"""Averaging a network's feature map over the person, band by band."""

from torch import Tensor
from torch.nn import functional

BACKGROUND = 0.02
"""What the background still weighs, so that a band with no person in it has a mean."""


def cell_weights(masks: Tensor, rows: int, columns: int) -> Tensor:
    """Foreground masks, (images, height, width), as positive weights on a coarser grid."""
    return functional.adaptive_avg_pool2d(masks, (rows, columns)) + BACKGROUND


def pool_bands(cells: Tensor, masks: Tensor, bands: int) -> Tensor:
    """Weighted means of (images, rows, columns, channels), as (images, bands, channels)."""
    images, rows, columns, channels = cells.shape
    weights = cell_weights(masks, rows, columns).reshape(images, bands, 1, -1)
    shares = weights / weights.sum(dim=3, keepdim=True)
    return (shares @ cells.reshape(images, bands, -1, channels))[:, :, 0]
