"""DETR with a ResNet-50 (Carion et al., 2020), as a detector of people.

On a CPU the ResNet runs in bytes. The values that each of its feature maps can take are measured by
models/recipes/measure_detr.py. Its model card is models/detr.md.
"""

import json
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.networks.definition import Network, Run, Weights
from reidserve.cues.networks.loading import Networks
from reidserve.cues.networks.operations import Do, Value, norm_parameters
from reidserve.cues.networks.pixels import network_input
from reidserve.cues.networks.runtime import compiled
from reidserve.cues.networks.weights import Sources, detr_file
from reidserve.imaging.geometry import resize
from reidserve.resources import MODELS

STRIDE = 32
CHANNELS = 256
HEADS = 8
LAYERS = 6
BLOCKS = (3, 4, 6, 3)
"""How many bottleneck blocks each of the ResNet's stages has."""
EPSILON = 1e-5
PERSON = 1
"""The class among COCO's."""

_RESNET = "model.backbone.conv_encoder.model"
_FEWEST_CELLS = (10, 12)
"""Down and across. DETR misplaces its boxes in a smaller image, so that is given a black edge and
the positions of the top left corner of an image of this size."""

_PIXEL_SPAN = (-2.12, 2.64)

Spans = Mapping[str, Sequence[float]]
"""The lowest and highest value to keep of each feature map of the ResNet, by its layer's name."""


def _describes_no_crops(_: Weights) -> Run:
    raise NotImplementedError("A detector is no cue.")


DETR = Network(
    "detr-resnet-50",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    "Apache-2.0",
    detr_file,
    _describes_no_crops,
    outputs={},
)


def load(sources: Sources) -> Callable[[Pixels, int, int], Floats]:
    """A function of a frame, and of the height and width to look at it in.

    It gives (100, 5): left, top, right and bottom as shares of the frame, and the confidence.
    """
    weights = Networks(sources).weights(DETR)
    spans = json.loads((MODELS / "detr.json").read_text())

    def definition(do: Do, image: Value, places: Value) -> Value:
        tensors = weights.tensors()
        return transformer(do, resnet(do, image, tensors, spans), places, tensors)

    definition.__qualname__ += repr(spans)  # The cache knows a graph by this, and by its code.
    run = compiled(weights, definition, (3, "height", "width"), ("cells", CHANNELS))

    def find(frame: Pixels, height: int, width: int) -> Floats:
        cells = np.array([height, width]) // STRIDE
        below, right = (cells < _FEWEST_CELLS) * STRIDE
        image = np.pad(resize(frame, height, width), ((0, below), (0, right), (0, 0)))
        rows, columns = np.maximum(cells, _FEWEST_CELLS)
        places = positions(rows * STRIDE, columns * STRIDE).reshape(rows, columns, CHANNELS)
        places = places[: image.shape[0] // STRIDE, : image.shape[1] // STRIDE]
        (found,) = run(network_input([image], *image.shape[:2]), places.reshape(1, -1, CHANNELS))
        centres, halves = found[:, :2], found[:, 2:4] / 2
        boxes = np.hstack([centres - halves, centres + halves])
        boxes *= np.tile([columns / cells[1], rows / cells[0]], 2)
        return np.column_stack([boxes, found[:, 4 + PERSON]])

    return find


def positions(height: int, width: int) -> Floats:
    """The sine encoding of each cell of an image of this size, (1, cells, 256)."""
    periods = 10_000 ** (np.arange(0, CHANNELS // 2, 2) / (CHANNELS // 2))
    sides = (-(-side // STRIDE) for side in (height, width))
    turns = np.meshgrid(*(np.arange(1, n + 1) / n for n in sides), indexing="ij")
    angles = 2 * np.pi * np.stack(turns, axis=2)[..., None] / periods
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=4)
    return waves.reshape(1, -1, CHANNELS).astype(np.float32)


def resnet(do: Do, image: Value, tensors: Mapping[str, Floats], spans: Spans) -> Value:
    """A standardised image's features, (1, 2048, height / 32, width / 32)."""

    def layer(x: Value, name: str, stride: int = 1) -> Value:
        """A convolution with its batch normalisation folded in."""
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        scale, bias, mean, variance = norm_parameters(tensors, f"{_RESNET}.{norm}")
        gain = scale / np.sqrt(variance + EPSILON)
        weight = tensors[f"{_RESNET}.{name}.weight"] * gain[:, None, None, None]
        return do("ByteConv", x, weight, bias - mean * gain, stride=stride, span=spans[name])

    x = layer(do("ToBytes", image, span=_PIXEL_SPAN), "conv1", 2)
    x = do("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, count in enumerate(BLOCKS, 1):
        for number in range(count):
            block, stride = f"layer{stage}.{number}", 2 if stage > 1 and not number else 1
            branch = layer(layer(x, f"{block}.conv1"), f"{block}.conv2", stride)
            shortcut = x if number else layer(x, f"{block}.downsample.0", stride)
            x = do("ByteAdd", layer(branch, f"{block}.conv3"), shortcut, span=spans[block])
    return do("FromBytes", x)


def transformer(do: Do, features: Value, places: Value, tensors: Mapping[str, Floats]) -> Value:
    """For each of 100 queries, a box's centre and size as shares, then 92 class probabilities."""

    def pair(name: str) -> tuple[Floats, Floats]:
        bias = tensors[f"{name}.bias"]
        return tensors[f"{name}.weight"].reshape(len(bias), -1), bias

    def linear(x: Value, name: str) -> Value:
        return do("Linear", x, *pair(name))

    def exact_linear(x: Value, name: str) -> Value:
        weight, bias = pair(name)
        return do("Add", do("MatMul", x, weight.T), bias)

    def normalised(x: Value, name: str) -> Value:
        weight, bias = pair(name)
        return do("LayerNormalization", x, weight.ravel(), bias, epsilon=EPSILON)

    def attend(x: Value, query: Value, key: Value, value: Value, name: str) -> Value:
        parts = zip((query, key, value), "qkv", strict=True)
        heads = do("Attention", *(linear(y, f"{name}.{n}_proj") for y, n in parts), heads=HEADS)
        return normalised(do("Add", x, linear(heads, f"{name}.out_proj")), f"{name}_layer_norm")

    def feed_forward(x: Value, name: str) -> Value:
        change = linear(do("Relu", linear(x, f"{name}.fc1")), f"{name}.fc2")
        return normalised(do("Add", x, change), f"{name}.final_layer_norm")

    cells = linear(do("Tokens", features), "model.input_projection")
    for name in (f"model.encoder.layers.{layer}" for layer in range(LAYERS)):
        placed = do("Add", cells, places)
        cells = feed_forward(attend(cells, placed, placed, cells, f"{name}.self_attn"), name)
    keys = do("Add", cells, places)
    queries = tensors["model.query_position_embeddings.weight"][None]
    x: Value = np.zeros_like(queries)  # ONNX Runtime computes what depends on no input only once.
    for name in (f"model.decoder.layers.{layer}" for layer in range(LAYERS)):
        placed = do("Add", x, queries)
        x = attend(x, placed, placed, x, f"{name}.self_attn")
        x = attend(x, do("Add", x, queries), keys, cells, f"{name}.encoder_attn")
        x = feed_forward(x, name)
    box = x = normalised(x, "model.decoder.layernorm")
    for layer, activation in enumerate(("Relu", "Relu", "Sigmoid")):
        box = do(activation, exact_linear(box, f"bbox_predictor.layers.{layer}"))
    classes = do("Softmax", exact_linear(x, "class_labels_classifier"), axis=2)
    return do("Concat", box, classes, axis=2)
