"""Writing a network's steps as an ONNX graph. Only a start with a cold cache imports this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, TensorProto, helper, numpy_helper

from reidserve.cues.networks.operations import Shape, Step


def serialised(steps: Sequence[Step], shapes: Sequence[Shape]) -> bytes:
    """The contents of an ONNX file for one image at a time."""
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(GraphProto(name="network"), ir_version=9, opset_imports=opsets)
    graph = model.graph
    for number, shape in enumerate(shapes):
        graph.input.append(
            helper.make_tensor_value_info(str(number), TensorProto.FLOAT, (1, *shape))
        )
    for number, (operator, given, attributes) in enumerate(steps, len(shapes)):
        inputs: Sequence[Any] = given
        match operator:
            case "Linear":
                operator = "com.microsoft.DynamicQuantizeMatMul"
                inputs = [inputs[0], *_quantised(inputs[1]), inputs[2]]
            case "SelfAttention":
                parts = [f"{number}/{part}" for part in ("query", "key", "value")]
                split = helper.make_node("Split", [str(inputs[0])], parts, axis=2, num_outputs=3)
                graph.node.append(split)
                operator, inputs = "com.microsoft.MultiHeadAttention", parts
                attributes = {"num_heads": attributes["heads"]}
            case "Upsample":
                operator, inputs = "Resize", [inputs[0], "", np.array([1, 1, 2, 2], np.float32)]
                attributes = {
                    "coordinate_transformation_mode": "asymmetric",
                    "nearest_mode": "floor",
                }
        domain, _, name = operator.rpartition(".")
        names = [_name(graph, each) for each in inputs]
        graph.node.append(helper.make_node(name, names, [str(number)], domain=domain, **attributes))
    graph.output.append(helper.make_tensor_value_info(str(number), TensorProto.FLOAT, None))
    return bytes(model.SerializeToString())


def _name(graph: GraphProto, value: int | str | NDArray[Any]) -> str:
    """What a node calls its input. Weights are added to the graph."""
    if not isinstance(value, np.ndarray):
        return str(value)
    name = f"weights{len(graph.initializer)}"
    graph.initializer.append(numpy_helper.from_array(value, name))
    return name


def _quantised(weight: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """A matrix, (outputs, inputs), as its transpose in bytes, and each output's scale and zero.

    The bytes keep to seven bits, so that sums cannot saturate on processors without VNNI.
    """
    scale = np.abs(weight).max(axis=1) / 64 + 1e-20
    return np.rint(weight.T / scale).astype(np.int8), scale, np.zeros(len(scale), np.int8)
