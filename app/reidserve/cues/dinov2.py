"""A deep cue from DINOv2-small (Oquab et al., 2023), pooled by rows.

The patch tokens of each of the first nine layers are normalised and averaged over the person in
eight rows. The last three layers describe what kind of thing is shown rather than which one, so
they are never run.

The layers are laid out as an ONNX graph when the weights are read. On a CPU their matrices are
rounded to bytes, which is several times as fast. Activations are rounded by their own range, so
each crop runs alone and its batch cannot change its descriptor.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn import functional

from reidserve.arrays import Floats, Pixels
from reidserve.cues.onnx_graphs import Graph
from reidserve.cues.pooling import pool_bands
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input

PATCH = 14
GRID = (16, 6)
LAYERS = 9
ROWS = 8
CHANNELS = 384
HEADS = 6


def _layer(graph: Graph, tokens: str, weights: dict[str, Floats], prefix: str) -> str:
    """One transformer layer on (1, tokens, channels), with its layer scales folded in."""

    def pair(name: str) -> tuple[Floats, Floats]:
        return weights[f"{prefix}.{name}.weight"], weights[f"{prefix}.{name}.bias"]

    def normal(x: str, name: str) -> str:
        return graph.add("LayerNormalization", x, *pair(name), epsilon=1e-6)

    def residual(x: str, branch: str, name: str, scale: str) -> str:
        (weight, bias), factor = pair(name), weights[f"{prefix}.{scale}.lambda1"]
        return graph.add("Add", x, graph.linear(branch, weight * factor[:, None], bias * factor))

    first = normal(tokens, "norm1")
    parts = [
        graph.linear(first, *pair(f"attention.attention.{n}")) for n in ("query", "key", "value")
    ]
    attended = graph.add("com.microsoft.MultiHeadAttention", *parts, num_heads=HEADS)
    tokens = residual(tokens, attended, "attention.output.dense", "layer_scale1")
    hidden = graph.add("Gelu", graph.linear(normal(tokens, "norm2"), *pair("mlp.fc1")))
    return residual(tokens, hidden, "mlp.fc2", "layer_scale2")


def _start(weights: dict[str, Floats]) -> Floats:
    """What is added to the projected patches: their bias and positions, after the class token."""
    positions = weights["embeddings.position_embeddings"][0]
    square = torch.from_numpy(positions[1:]).T.reshape(1, CHANNELS, 37, 37)
    patches = functional.interpolate(square, GRID, mode="bicubic").reshape(CHANNELS, -1).T.numpy()
    bias = weights["embeddings.patch_embeddings.projection.bias"]
    return np.vstack([weights["embeddings.cls_token"][0] + positions[:1], patches + bias])


class Dinov2:
    """The first layers of the vision transformer, for crops of 224×84."""

    def __init__(self, path: Path, rounded: bool = True) -> None:
        weights, graph = load_file(path), Graph(rounded)
        projection = weights["embeddings.patch_embeddings.projection.weight"].reshape(CHANNELS, -1)
        tokens = graph.add("Add", graph.add("MatMul", graph.INPUT, projection.T), _start(weights))
        outputs = []
        for layer in range(LAYERS):
            tokens = _layer(graph, tokens, weights, f"encoder.layer.{layer}")
            outputs.append(graph.add("LayerNormalization", tokens, np.ones(CHANNELS, np.float32)))
        shape = (1, 1 + GRID[0] * GRID[1], projection.shape[1])
        self._run = graph.compile(shape, graph.add("Concat", *outputs, axis=2))

    def tokens(self, crop: Pixels) -> Tensor:
        """The normalised patch tokens after each layer: (1, 16, 6, 9 layers × 384)."""
        image = network_input(stack([crop], GRID[0] * PATCH, GRID[1] * PATCH))
        cut = image.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH).permute(0, 2, 3, 1, 4, 5)
        # A blank patch comes first, and becomes the class token.
        patches = functional.pad(cut.flatten(3).flatten(1, 2), (0, 0, 1, 0))
        return torch.from_numpy(self._run(patches.numpy())[:, 1:].reshape(1, *GRID, -1))

    def __call__(self, crops: Sequence[Pixels], masks: Tensor) -> Floats:
        """Describe crops as (crops, 8 rows × 9 layers × 384 channels)."""
        each = zip(crops, masks.split(1), strict=True)
        pooled = [pool_bands(self.tokens(crop), mask, ROWS) for crop, mask in each]
        return torch.cat(pooled).flatten(1).numpy()
