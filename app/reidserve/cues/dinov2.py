"""A deep cue from DINOv2-small (Oquab et al., 2023), pooled by rows.

The patch tokens of each of the first nine layers are normalised and averaged over the person in
eight rows. The last three layers describe what kind of thing is shown rather than which one, so
they are never run.
"""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from reidserve.arrays import Floats, Pixels
from reidserve.cues.pooling import pool_bands
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input

PATCH = 14
GRID = (16, 6)
LAYERS = 9
ROWS = 8
CHANNELS = 384
HEADS = 6


class _Layer:
    """One transformer layer, with its attention projections joined and layer scales folded in."""

    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        def pair(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{prefix}.{name}.weight"], weights[f"{prefix}.{name}.bias"]

        def scaled(name: str, scale: str) -> tuple[Tensor, Tensor]:
            (weight, bias), factor = pair(name), weights[f"{prefix}.{scale}.lambda1"]
            return weight * factor[:, None], bias * factor

        parts = [pair(f"attention.attention.{name}") for name in ("query", "key", "value")]
        self._attend = torch.cat([w for w, _ in parts]), torch.cat([b for _, b in parts])
        self._mix = scaled("attention.output.dense", "layer_scale1")
        self._expand, self._contract = pair("mlp.fc1"), scaled("mlp.fc2", "layer_scale2")
        self._norms = pair("norm1"), pair("norm2")

    def __call__(self, tokens: Tensor) -> Tensor:
        normal = functional.layer_norm(tokens, (CHANNELS,), *self._norms[0], eps=1e-6)
        projected = functional.linear(normal, *self._attend).unflatten(2, (3, HEADS, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + functional.linear(attended.transpose(1, 2).flatten(2), *self._mix)
        normal = functional.layer_norm(tokens, (CHANNELS,), *self._norms[1], eps=1e-6)
        hidden = functional.gelu(functional.linear(normal, *self._expand))
        return tokens + functional.linear(hidden, *self._contract)


class Dinov2:
    """The first layers of the vision transformer, for crops of 224×84."""

    def __init__(self, path: Path) -> None:
        weights = load_file(path)
        patches = "embeddings.patch_embeddings.projection"
        self._patches = weights[f"{patches}.weight"], weights[f"{patches}.bias"]
        positions = weights["embeddings.position_embeddings"]
        self._class_token = weights["embeddings.cls_token"] + positions[:, :1]
        square = positions[:, 1:].unflatten(1, (37, 37)).permute(0, 3, 1, 2)
        self._positions = functional.interpolate(square, GRID, mode="bicubic")
        self._layers = [_Layer(weights, f"encoder.layer.{layer}") for layer in range(LAYERS)]

    @torch.inference_mode()
    def tokens(self, crops: Sequence[Pixels]) -> list[Tensor]:
        """The patch tokens after each layer: (crops, 96, 384), row by row."""
        images = network_input(stack(crops, GRID[0] * PATCH, GRID[1] * PATCH))
        patches = torch.conv2d(images, *self._patches, stride=PATCH) + self._positions
        tokens = torch.cat(
            [self._class_token.expand(len(crops), -1, -1), patches.flatten(2).transpose(1, 2)], 1
        )
        outputs = []
        for layer in self._layers:
            tokens = layer(tokens)
            outputs.append(tokens[:, 1:])
        return outputs

    def __call__(self, crops: Sequence[Pixels], masks: Tensor) -> Floats:
        """Describe crops as (crops, 8 rows × 9 layers × 384 channels)."""
        pooled = [
            pool_bands(functional.layer_norm(tokens, (CHANNELS,)).unflatten(1, GRID), masks, ROWS)
            for tokens in self.tokens(crops)
        ]
        return torch.cat(pooled, dim=2).flatten(1).numpy()
