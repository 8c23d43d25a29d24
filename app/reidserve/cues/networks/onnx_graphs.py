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
    levels: dict[int, tuple[NDArray[Any], NDArray[Any]]] = {}  # Of the values kept in bytes.
    for number, (operator, given, attributes) in enumerate(steps, len(shapes)):
        inputs: Sequence[Any] = given
        if span := attributes.get("span"):
            levels[number] = _levels(*span)
        match operator:
            case "ToBytes":
                operator, inputs, attributes = "QuantizeLinear", [*inputs, *levels[number]], {}
            case "FromBytes":
                operator, inputs = "DequantizeLinear", [*inputs, *levels[inputs[0]]]
            case "MaxPool" if inputs[0] in levels:
                levels[number] = levels[inputs[0]]
            case "ByteConv":
                x, weight, bias = inputs
                # A dead channel has next to no weights, and its bias must still fit in 32 bits.
                least = np.abs(bias) / levels[x][0] / 2**30 + 1e-20
                matrix, scale, zero = _quantised(weight.reshape(len(weight), -1), least)
                kernel = matrix.T.reshape(weight.shape)
                offset = np.rint(bias / (scale * levels[x][0])).astype(np.int32)
                operator = "QLinearConv"
                inputs = [x, *levels[x], kernel, scale, zero, *levels[number], offset]
                attributes = {
                    "strides": [attributes["stride"]] * 2,
                    "pads": [weight.shape[-1] // 2] * 4,
                }
            case "ByteAdd":
                x, y = inputs
                operator, attributes = "com.microsoft.QLinearAdd", {}
                inputs = [x, *levels[x], y, *levels[y], *levels[number]]
            case "Tokens":
                cells = [str(inputs[0]), _name(graph, np.array([0, 0, -1]))]
                graph.node.append(helper.make_node("Reshape", cells, [f"{number}/cells"]))
                operator, inputs, attributes = "Transpose", [f"{number}/cells"], {"perm": [0, 2, 1]}
            case "Attention":
                operator = "com.microsoft.MultiHeadAttention"
                attributes = {"num_heads": attributes["heads"]}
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


def _levels(low: float, high: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """The size of one level, and the level of zero, for bytes that span these values."""
    scale = (high - low) / 255
    return np.array(scale, np.float32), np.array(round(-low / scale), np.uint8)


def _quantised(weight: NDArray[Any], least_scale: Any = 1e-20) -> tuple[NDArray[Any], ...]:
    """A matrix, (outputs, inputs), as its transpose in bytes, and each output's scale and zero.

    The bytes keep to seven bits, so that sums cannot saturate on processors without VNNI.
    """
    scale = np.abs(weight).max(axis=1) / 64 + least_scale
    return np.rint(weight.T / scale).astype(np.int8), scale, np.zeros(len(scale), np.int8)
