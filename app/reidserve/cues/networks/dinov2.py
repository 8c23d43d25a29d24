"""The first layers of DINOv2-small (Oquab et al., 2023), a vision transformer.

The last layers describe what kind of thing is shown rather than which one, so they are never run.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from reidserve.cues.networks.operations import Operations, Value
from reidserve.imaging.tensors import network_input

PATCH = 14
GRID = (16, 6)
SIZE = (GRID[0] * PATCH, GRID[1] * PATCH)
LAYERS = 9
CHANNELS = 384
HEADS = 6

Parameters = Mapping[str, Tensor]


def read(path: Path) -> dict[str, Tensor]:
    """The makers' file, with positions for our grid and one matrix for queries, keys and values."""
    file = {name: tensor.float() for name, tensor in load_file(path).items()}
    positions = file["embeddings.position_embeddings"][0]
    square = positions[1:].T.reshape(1, CHANNELS, 37, 37)
    grid = functional.interpolate(square, GRID, mode="bicubic").reshape(CHANNELS, -1).T
    projection = "embeddings.patch_embeddings.projection"
    first = file["embeddings.cls_token"][0] + positions[:1]
    parameters = {
        "patch_weight": file[f"{projection}.weight"].flatten(1),
        "positions": torch.cat([first, grid + file[f"{projection}.bias"]]),
    }
    sources = {
        "norm1": ["norm1"],
        "qkv": [f"attention.attention.{each}" for each in ("query", "key", "value")],
        "output": ["attention.output.dense"],
        "norm2": ["norm2"],
        "fc1": ["mlp.fc1"],
        "fc2": ["mlp.fc2"],
    }
    for layer in range(LAYERS):
        prefix = f"encoder.layer.{layer}"
        for name, parts in sources.items():
            for kind in ("weight", "bias"):
                joined = torch.cat([file[f"{prefix}.{part}.{kind}"] for part in parts])
                parameters[f"{layer}_{name}_{kind}"] = joined
        parameters[f"{layer}_output_scale"] = file[f"{prefix}.layer_scale1.lambda1"]
        parameters[f"{layer}_fc2_scale"] = file[f"{prefix}.layer_scale2.lambda1"]
    return parameters


def patches(images: Tensor) -> Tensor:
    """Cut (images, height, width, 3) bytes into patches, after a blank for the class token."""
    cut = network_input(images).unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH)
    return functional.pad(cut.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2), (0, 0, 1, 0))


def layers(do: Operations[Value], cut: Value, parameters: Parameters) -> Iterator[Value]:
    """The tokens after each layer."""

    def pair(name: str) -> tuple[Tensor, Tensor]:
        return parameters[f"{name}_weight"], parameters[f"{name}_bias"]

    def scaled(name: str) -> tuple[Tensor, Tensor]:
        (weight, bias), scale = pair(name), parameters[f"{name}_scale"]
        return weight * scale[:, None], bias * scale

    tokens = do.plus(do.product(cut, parameters["patch_weight"].T), parameters["positions"])
    for layer in range(LAYERS):
        normal = do.normal(tokens, *pair(f"{layer}_norm1"))
        attended = do.attention(do.linear(normal, *pair(f"{layer}_qkv")), HEADS)
        tokens = do.plus(tokens, do.linear(attended, *scaled(f"{layer}_output")))
        normal = do.normal(tokens, *pair(f"{layer}_norm2"))
        hidden = do.gelu(do.linear(normal, *pair(f"{layer}_fc1")))
        tokens = do.plus(tokens, do.linear(hidden, *scaled(f"{layer}_fc2")))
        yield tokens
