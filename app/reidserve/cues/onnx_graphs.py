"""Building and running networks in ONNX Runtime."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from reidserve.arrays import Floats

_CUDA = "CUDAExecutionProvider"


def _has_cuda() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


def session(model: bytes) -> onnxruntime.InferenceSession:
    """A session on CUDA if there is one, else on its caller's thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Without this, products of bytes saturate on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    providers = [_CUDA] * _has_cuda() + ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model, options, providers)


Compiled = Callable[[torch.Tensor], list[torch.Tensor]]
"""Takes a batch, and gives each of a network's outputs."""

_EXPORTING = threading.Lock()


def compiled(net: torch.nn.Module, shape: tuple[int, ...]) -> Compiled:
    """A torch network for images of this shape, two to five times as fast on a single one."""
    model = io.BytesIO()
    # The exporter by tracing warns that a far slower one is now preferred, and keeps global state.
    warnings.filterwarnings("ignore", "You are using the legacy TorchScript")
    warnings.filterwarnings("ignore", module=r"torch\.onnx")
    warnings.filterwarnings("ignore", category=torch.jit.TracerWarning)  # type: ignore[attr-defined]
    with _EXPORTING, torch.inference_mode(False):
        example = (torch.zeros(1, *shape),)
        torch.onnx.export(net, example, model, input_names=["input"], dynamo=False)  # type: ignore[arg-type]
    run = session(model.getvalue()).run

    def forward(images: torch.Tensor) -> list[torch.Tensor]:
        outputs = [run(None, {"input": image[None]}) for image in images.contiguous().numpy()]
        return [torch.from_numpy(np.concatenate(each)) for each in zip(*outputs, strict=True)]

    return forward


class Graph:
    """A graph of one input and one output, whose values are known by name."""

    INPUT = "input"

    def __init__(self, rounded: bool) -> None:
        self._rounded = rounded and not _has_cuda()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Apply an operator to named values and arrays."""
        domain, _, name = operator.rpartition(".")
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(name, names, [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, weight: Floats, bias: Floats) -> str:
        """x·weightᵀ + bias."""
        if not self._rounded:
            return self.add("Add", self.add("MatMul", x, weight.T), bias)
        scale = np.abs(weight).max(axis=1) / 127 + 1e-20
        levels, zero = np.rint(weight.T / scale).astype(np.int8), np.zeros(len(scale), np.int8)
        return self.add("com.microsoft.DynamicQuantizeMatMul", x, levels, scale, zero, bias)

    def compile(self, shape: tuple[int, ...], output: str) -> Callable[[Floats], Floats]:
        """The function from an input of this shape to the named value. It is thread-safe."""
        graph = helper.make_graph(
            self._nodes,
            "network",
            [helper.make_tensor_value_info(self.INPUT, TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, ir_version=9, opset_imports=opsets)
        run = session(model.SerializeToString()).run
        return lambda x: run(None, {self.INPUT: x})[0]

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name
