"""The operators of `cues.networks.operations` on torch's tensors, for training and for CUDA."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _attention(*query_key_value: Tensor, heads: int) -> Tensor:
    query, key, value = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in query_key_value)
    if query.requires_grad and query.is_cpu:
        # In bfloat16 the fused kernel's gradient would take a quarter of a training step.
        shares = (query * query.shape[3] ** -0.5 @ key.transpose(2, 3)).softmax(dim=3)
        return torch.matmul(shares, value).transpose(1, 2).flatten(2)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


def _spanning(x: Tensor, span: tuple[float, float]) -> Tensor:
    """What a CPU keeps in bytes stays in floats here, so a span matters only for its ReLU."""
    return x if span[0] else x.relu()


_OPERATORS: Mapping[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "Attention": _attention,
    "BatchNormalization": lambda x, w, b, mean, var: functional.batch_norm(x, mean, var, w, b),
    "ByteAdd": lambda x, y, span: _spanning(x + y, span),
    "ByteConv": lambda x, w, b, stride, span: _spanning(
        torch.conv2d(x, w, b, stride, w.shape[-1] // 2), span
    ),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda x, w, strides, pads: torch.conv2d(x, w, None, strides, pads[:2]),
    "ConvTranspose": lambda x, w, b, strides, pads: torch.conv_transpose2d(
        x, w, b, strides, pads[:2]
    ),
    "FromBytes": lambda x: x,
    "Gelu": functional.gelu,
    "InstanceNormalization": lambda x, w, b: functional.instance_norm(x, weight=w, bias=b),
    "LayerNormalization": lambda x, w, b, epsilon: functional.layer_norm(x, w.shape, w, b, epsilon),
    "Linear": functional.linear,
    "MatMul": torch.matmul,
    "MaxPool": lambda x, kernel_shape, strides, pads: torch.max_pool2d(
        x, kernel_shape, strides, pads[:2]
    ),
    "Mul": torch.mul,
    "Relu": torch.relu,
    "SelfAttention": lambda x, heads: _attention(*x.chunk(3, 2), heads=heads),
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x, axis: x.softmax(axis),
    "Sub": torch.sub,
    "ToBytes": _spanning,
    "Tokens": lambda x: x.flatten(2).transpose(1, 2),
    "Upsample": lambda x: functional.interpolate(x, scale_factor=2),
}


def eagerly(operator: str, *inputs: Tensor, **attributes: Any) -> Tensor:
    """The `do` that computes each operator at once."""
    return _OPERATORS[operator](*inputs, **attributes)
