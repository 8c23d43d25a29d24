"""The operators of `cues.networks.operations` on torch's tensors, for training and for CUDA."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _self_attention(x: Tensor, heads: int) -> Tensor:
    query, key, value = x.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


_OPERATORS: Mapping[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "BatchNormalization": lambda x, w, b, mean, var: functional.batch_norm(x, mean, var, w, b),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda x, w, strides, pads: torch.conv2d(x, w, None, strides, pads[:2]),
    "ConvTranspose": lambda x, w, b, strides, pads: torch.conv_transpose2d(
        x, w, b, strides, pads[:2]
    ),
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
    "SelfAttention": _self_attention,
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x, axis: x.softmax(axis),
    "Sub": torch.sub,
    "Upsample": lambda x: functional.interpolate(x, scale_factor=2),
}


def eagerly(operator: str, *inputs: Tensor, **attributes: Any) -> Tensor:
    """The `do` that computes each operator at once."""
    return _OPERATORS[operator](*inputs, **attributes)
