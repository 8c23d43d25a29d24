"""How a network's layers are written, so that one definition serves ONNX Runtime and torch.

A definition calls `do(operator, *inputs, **attributes)`. The operators are ONNX's, and these:

- `Linear(x, weight, bias)`: x·weightᵀ + bias, which a CPU computes in bytes.
- `SelfAttention(x, heads=)`, where x's channels hold queries, keys and values in turn.
- `Attention(query, key, value, heads=)`.
- `Upsample(x)`: a feature map with each cell repeated 2×2 times.
- `Tokens(x)`: a feature map's cells row by row, as (images, cells, channels).

Between `ToBytes(x, span=)` and `FromBytes(x)`, a CPU keeps feature maps in bytes. A `span` is the
lowest and the highest value that the result is to hold, so one that starts at 0 includes a ReLU.
Such maps pass through `MaxPool`, and:

- `ByteConv(x, weight, bias, stride=, span=)`, padded so that only its stride shrinks the map.
- `ByteAdd(x, y, span=)`.

To run on CUDA, an operator also needs a line in `nets.eager`.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

Value = Any
"""A batch between two layers. Only `do` knows what it is."""

Do = Callable[..., Value]

Definition = Callable[..., Value]
"""Takes `do` and a value for each of the network's inputs, and gives its one output."""

Shape = tuple[int | str, ...]
"""The shape of one image's input. A name stands for a size that varies."""


class Step(NamedTuple):
    """One call of `do`."""

    operator: str
    inputs: tuple[int | NDArray[Any], ...]
    """Weights, or the numbers of values: first the network's inputs, then each step's result."""
    attributes: dict[str, Any]


def trace(definition: Definition, input_count: int) -> list[Step]:
    """A network's steps in order. The last one gives its output."""
    steps: list[Step] = []

    def do(operator: str, *inputs: int | NDArray[Any], **attributes: Any) -> int:
        steps.append(Step(operator, inputs, attributes))
        return input_count + len(steps) - 1

    definition(do, *range(input_count))
    return steps


def convolution(do: Do, x: Value, weight: NDArray[Any], stride: int = 1) -> Value:
    """A convolution without bias, padded so that only its stride shrinks the map."""
    return do("Conv", x, weight, strides=[stride] * 2, pads=[weight.shape[-1] // 2] * 4)


def norm_parameters(tensors: Mapping[str, NDArray[Any]], name: str) -> list[NDArray[Any]]:
    """The scale, bias, mean and variance of the batch normalisation that torch stored as `name`."""
    return [tensors[f"{name}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
