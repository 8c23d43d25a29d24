"""Cutting DINOv2 down to a `PersonTransformer` that is yet to learn, and writing its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn import functional

from reidserve.cues.networks import dinov2
from reidserve.cues.networks.definition import STEP, Tensors
from reidserve.cues.networks.loading import Networks
from reidserve.cues.networks.person_transformer import BACKBONE
from reidserve.cues.networks.table import ADAPTED_DINOV2, DINOV2
from reidserve.cues.networks.weights import Sources
from reidserve.nets.adapted_dinov2 import AdaptedDinov2
from reidserve.nets.cuda import best_device
from reidserve.nets.person_transformer import PersonTransformer

_MATRICES = ("qkv_weight", "output_weight", "fc1_weight", "fc2_weight")


@dataclass(frozen=True)
class Shape:
    """A net's time grows with the cells of its grid, and with its layers."""

    grid: tuple[int, int]
    layers: int
    rank: int = 32
    """Of the change that it learns, or 0 for any change."""


def _makers(grid: tuple[int, int], layers: int) -> dict[str, Tensor]:
    arrays = dinov2.read(Networks(Sources()).weights(DINOV2).file, grid, layers)
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _net(start: Mapping[str, Tensor], shape: Shape) -> PersonTransformer:
    return PersonTransformer(start, shape.grid, shape.rank).to(best_device()).eval()


def _regridded(positions: Tensor, old: tuple[int, ...], new: tuple[int, ...]) -> Tensor:
    cells = functional.interpolate(positions[1:].T.unflatten(1, old)[None], new, mode="bilinear")
    return torch.cat([positions[:1], cells[0].flatten(1).T])


def from_makers(shape: Shape) -> PersonTransformer:
    """DINOv2 as its makers trained it, with heads that are yet to learn."""
    return _net(_makers(shape.grid, shape.layers), shape)


@torch.no_grad()
def from_adapted(shape: Shape) -> PersonTransformer:
    """`adapted_dinov2` with its heads, which is for research only."""
    adapted = AdaptedDinov2.trained(Networks(Sources()).weights(ADAPTED_DINOV2)).to(best_device())
    start = _makers(dinov2.GRID, shape.layers)
    start |= {name: tensor for name, tensor in adapted.backbone().items() if name in start}
    net = _net(
        start | {"positions": _regridded(start["positions"], dinov2.GRID, shape.grid)}, shape
    )
    net.heads.load_state_dict(adapted.heads.state_dict())
    return net


def blended(
    trained: Tensors, start: Tensors, served_start: Tensors, kept: float
) -> PersonTransformer:
    """Add a share of what a net has learned, and all of its attention, to a start on any grid."""
    change = {name: trained[name] - start[name].astype(np.float32) for name in start}
    grids = (tuple(map(int, each["grid"].flat)) for each in (start, served_start))
    positions = f"{BACKBONE}positions"
    change[positions] = _regridded(torch.tensor(change[positions]), *grids).cpu().numpy()
    blend = {name: served_start[name] + kept * change[name] for name in start}
    return PersonTransformer.of(blend | {"attention": trained["attention"]})


def write(net: PersonTransformer, path: Path) -> None:
    """Store a net with its layers' matrices in bytes, as a CPU computes them anyway."""
    tensors = dict(net.stored())
    for name in [name for name in tensors if name.endswith(_MATRICES)]:
        matrix = tensors[name].astype(np.float32)
        tensors[name + STEP] = step = np.abs(matrix).max(axis=1, keepdims=True) / 127 + 1e-20
        tensors[name] = np.rint(matrix / step).astype(np.int8)
    save_file(tensors, path)
