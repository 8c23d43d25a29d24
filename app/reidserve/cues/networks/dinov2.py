"""The first layers of DINOv2 (Oquab et al., 2023), a vision transformer.

The constants are those of DINOv2-small as the `dinov2-small` and `adapted_dinov2` networks run it.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from safetensors import safe_open

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks.operations import Do, Value
from reidserve.cues.networks.pixels import network_input

PATCH = 14
GRID = (16, 6)
SIZE = (GRID[0] * PATCH, GRID[1] * PATCH)
LAYERS = 9
CHANNELS = 384
HEAD_CHANNELS = 64
EPSILON = 1e-6

_MAKERS_NAMES = {
    "norm1": ["norm1"],
    "qkv": [f"attention.attention.{each}" for each in ("query", "key", "value")],
    "output": ["attention.output.dense"],
    "norm2": ["norm2"],
    "fc1": ["mlp.fc1"],
    "fc2": ["mlp.fc2"],
}


def read(path: Path, grid: tuple[int, int] = GRID, depth: int = LAYERS) -> dict[str, Floats]:
    """The makers' file, with positions for a grid and one matrix for queries, keys and values."""
    get = safe_open(path, "numpy").get_tensor
    positions = get("embeddings.position_embeddings")[0]
    squares = positions[1:].T.reshape(-1, 37, 37)
    cells = [
        cv2.resize(each, grid[::-1], interpolation=cv2.INTER_CUBIC).ravel() for each in squares
    ]
    projection = "embeddings.patch_embeddings.projection"
    first = get("embeddings.cls_token")[0] + positions[:1]
    parameters = {
        "patch_weight": get(f"{projection}.weight").reshape(len(squares), -1),
        "positions": np.vstack([first, np.transpose(cells) + get(f"{projection}.bias")]),
    }
    for layer in range(depth):
        prefix = f"encoder.layer.{layer}"
        for name, parts in _MAKERS_NAMES.items():
            for kind in ("weight", "bias"):
                joined = np.concatenate([get(f"{prefix}.{part}.{kind}") for part in parts])
                parameters[f"{layer}_{name}_{kind}"] = joined
        parameters[f"{layer}_output_scale"] = get(f"{prefix}.layer_scale1.lambda1")
        parameters[f"{layer}_fc2_scale"] = get(f"{prefix}.layer_scale2.lambda1")
    return parameters


def patches(crops: Sequence[Pixels], grid: tuple[int, int] = GRID) -> Floats:
    """Cut crops into (crops, 1 + cells, 3 × 14 × 14), with a blank for the class token."""
    rows, columns = grid
    pixels = network_input(crops, rows * PATCH, columns * PATCH)
    cells = pixels.reshape(-1, 3, rows, PATCH, columns, PATCH).transpose(0, 2, 4, 1, 3, 5)
    cut = cells.reshape(len(crops), rows * columns, -1)
    return np.concatenate([np.zeros_like(cut[:, :1]), cut], axis=1)


def layers(do: Do, cut: Value, parameters: Mapping[str, Any]) -> Iterator[Value]:
    """The tokens after each layer, (images, 1 + cells, channels), from arrays or tensors."""

    def pair(name: str) -> tuple[Any, Any]:
        return parameters[f"{name}_weight"], parameters[f"{name}_bias"]

    def scaled(name: str) -> tuple[Any, Any]:
        (weight, bias), scale = pair(name), parameters[f"{name}_scale"]
        return weight * scale[:, None], bias * scale

    tokens = do("Add", do("MatMul", cut, parameters["patch_weight"].T), parameters["positions"])
    heads = len(parameters["patch_weight"]) // HEAD_CHANNELS
    for layer in range(sum(name.endswith("_fc2_scale") for name in parameters)):
        normal = do("LayerNormalization", tokens, *pair(f"{layer}_norm1"), epsilon=EPSILON)
        attended = do("SelfAttention", do("Linear", normal, *pair(f"{layer}_qkv")), heads=heads)
        tokens = do("Add", tokens, do("Linear", attended, *scaled(f"{layer}_output")))
        normal = do("LayerNormalization", tokens, *pair(f"{layer}_norm2"), epsilon=EPSILON)
        hidden = do("Gelu", do("Linear", normal, *pair(f"{layer}_fc1")))
        tokens = do("Add", tokens, do("Linear", hidden, *scaled(f"{layer}_fc2")))
        yield tokens
