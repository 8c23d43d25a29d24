"""Running networks: in ONNX Runtime on a CPU, where it is far faster, and in torch on CUDA."""

import copy
import io
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor

from reidserve.cues.networks.devices import best_device
from reidserve.cues.networks.operations import EPSILON, Eager
from reidserve.host.priority import give_way

Shape = tuple[int, ...]

Compiled = Callable[..., Tensor]
"""Takes batches and gives one, all on the CPU. It is thread-safe."""

_EXPORTING = threading.Lock()


def one_thread() -> onnxruntime.SessionOptions:
    """The options of a session that runs on its caller's thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def _one_by_one(model: bytes) -> Compiled:
    """Activations are rounded by their own range, so a batch would change its images' results."""
    opened = onnxruntime.InferenceSession(model, one_thread(), ["CPUExecutionProvider"])
    names = [each.name for each in opened.get_inputs()]

    def forward(*batches: Tensor) -> Tensor:
        images = zip(*(batch.contiguous().numpy()[:, None] for batch in batches), strict=True)
        outputs = []
        for each in images:
            give_way()
            outputs.append(opened.run(None, dict(zip(names, each, strict=True)))[0])
        return torch.from_numpy(np.concatenate(outputs))

    return forward


def _on_cuda(function: Callable[..., Tensor]) -> Compiled:
    return torch.no_grad()(lambda *batches: function(*(b.cuda() for b in batches)).cpu())


def compiled(net: torch.nn.Module, shape: Shape) -> Compiled:
    """A torch network of one output, for images of this shape."""
    if best_device().type == "cuda":
        return _on_cuda(copy.deepcopy(net).cuda())
    model = io.BytesIO()
    # The exporter by timing warns that a far slower one is now preferred, and keeps global state.
    warnings.filterwarnings("ignore", "You are using the legacy TorchScript")
    warnings.filterwarnings("ignore", module=r"torch\.onnx")
    warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)  # type: ignore[attr-defined]
    with _EXPORTING, torch.inference_mode(False):
        torch.onnx.export(net, (torch.zeros(1, *shape),), model, dynamo=False)  # type: ignore[arg-type]
    return _one_by_one(model.getvalue())


def compiled_operations(function: Callable[..., Any], *shapes: Shape) -> Compiled:
    """A function of some `Operations` and of a value for each shape, which is that of one image."""
    if best_device().type == "cuda":
        return _on_cuda(lambda *batches: function(Eager(), *batches))
    graph = _Graph()
    inputs = [
        helper.make_tensor_value_info(f"input{number}", TensorProto.FLOAT, (1, *shape))
        for number, shape in enumerate(shapes)
    ]
    result = function(graph, *(each.name for each in inputs))
    output = helper.make_tensor_value_info(result, TensorProto.FLOAT, None)
    network = helper.make_graph(graph.nodes, "network", inputs, [output], graph.constants)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(network, ir_version=9, opset_imports=opsets)
    return _one_by_one(model.SerializeToString())


class _Graph:
    """`Operations` on named values. Linear layers are rounded to bytes, several times as fast."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def linear(self, x: str, weight: Tensor, bias: Tensor) -> str:
        # Weights keep to seven bits, so that sums cannot saturate on processors without VNNI.
        scale = weight.abs().amax(dim=1) / 64 + 1e-20
        levels, zero = (weight.T / scale).round().char(), torch.zeros_like(scale).char()
        return self._add("com.microsoft.DynamicQuantizeMatMul", x, levels, scale, zero, bias)

    def product(self, x: str, y: str | Tensor) -> str:
        return self._add("MatMul", x, y)

    def plus(self, x: str, y: str | Tensor) -> str:
        return self._add("Add", x, y)

    def normal(self, x: str, weight: Tensor, bias: Tensor) -> str:
        return self._add("LayerNormalization", x, weight, bias, epsilon=EPSILON)

    def attention(self, x: str, heads: int) -> str:
        parts = [f"{x}/{part}" for part in ("query", "key", "value")]
        self.nodes.append(helper.make_node("Split", [x], parts, axis=2, num_outputs=3))
        return self._add("com.microsoft.MultiHeadAttention", *parts, num_heads=heads)

    def gelu(self, x: str) -> str:
        return self._add("Gelu", x)

    def join(self, parts: Sequence[str]) -> str:
        return self._add("Concat", *parts, axis=2)

    def _add(self, operator: str, *inputs: str | Tensor, **attributes: Any) -> str:
        domain, _, name = operator.rpartition(".")
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(name, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, tensor: Tensor) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(tensor.detach().numpy(), name))
        return name
