"""The operations of a transformer, so that one definition is run by torch or laid out for ONNX."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

Value = TypeVar("Value")

EPSILON = 1e-6


class Operations(Protocol[Value]):
    """Values are (images, tokens, channels)."""

    def linear(self, x: Value, weight: Tensor, bias: Tensor) -> Value:
        """x·weightᵀ + bias, perhaps in low precision."""

    def product(self, x: Value, y: Value | Tensor) -> Value: ...

    def plus(self, x: Value, y: Value | Tensor) -> Value: ...

    def normal(self, x: Value, weight: Tensor, bias: Tensor) -> Value:
        """Layer normalisation."""

    def attention(self, x: Value, heads: int) -> Value:
        """Self-attention, where the channels hold queries, keys and values in turn."""

    def gelu(self, x: Value) -> Value: ...

    def join(self, parts: Sequence[Value]) -> Value:
        """Concatenate along the channels."""


class Eager:
    """The operations on tensors, for training and for CUDA."""

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(x, weight, bias)

    def product(self, x: Tensor, y: Tensor) -> Tensor:
        return x @ y

    def plus(self, x: Tensor, y: Tensor) -> Tensor:
        return x + y

    def normal(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, weight.shape, weight, bias, EPSILON)

    def attention(self, x: Tensor, heads: int) -> Tensor:
        query, key, value = x.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def join(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), dim=2)
