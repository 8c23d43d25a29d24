"""The Deep Decompositional Network, which finds the person in a crop. `nets.ddn` describes it."""

import cv2
import numpy as np

from reidserve.arrays import Floats
from reidserve.cues.networks.definition import Inputs, Run, Tensors, Weights
from reidserve.cues.networks.operations import Do, Value, convolution, norm_parameters
from reidserve.cues.networks.runtime import compiled
from reidserve.imaging.cell_hog import CELL, CHANNELS, cell_hog
from reidserve.imaging.geometry import HEIGHT, WIDTH, stack


def _hourglass(do: Do, x: Value, tensors: Tensors, stage: str, depth: int = 0) -> Value:
    def layer(x: Value, name: str, stride: int = 1) -> Value:
        x = convolution(do, x, tensors[f"{stage}.{name}.0.weight"], stride)
        return do(
            "Relu", do("BatchNormalization", x, *norm_parameters(tensors, f"{stage}.{name}.1"))
        )

    levels = []
    for level in range(3):
        for number in range(1 + depth):
            x = layer(x, f"down.{level}.{number}", 1 if number else 2)
        x = x if level else do("Add", x, tensors[f"{stage}.position"])
        levels.append(x)
    for number, finer in enumerate(reversed(levels[:-1])):
        x = do("Add", finer, do("Upsample", layer(x, f"up.{number}")))
    head = tensors[f"{stage}.head.weight"], tensors[f"{stage}.head.bias"]
    x = layer(x, "merge") if depth else x
    return do("ConvTranspose", x, *head, strides=[2, 2], pads=[1] * 4)


def load(weights: Weights) -> Run:
    """A network that gives `masks`, (images, 128, 48): the probability of any part of a person."""

    def parts(do: Do, hog: Value) -> Value:
        tensors = weights.tensors()
        hidden = do("Sigmoid", _hourglass(do, hog, tensors, "occlusion"))
        visible = do("Mul", hog, do("Sub", np.ones(1, np.float32), hidden))
        filling = do("Mul", hidden, _hourglass(do, visible, tensors, "completion"))
        logits = _hourglass(do, do("Add", visible, filling), tensors, "decomposition", depth=1)
        return do("Softmax", logits, axis=1)

    parse = compiled(weights, parts, (CHANNELS, HEIGHT // CELL, WIDTH // CELL), most_threads=1)

    def run(inputs: Inputs) -> dict[str, Floats]:
        background = parse(cell_hog(stack(inputs.crops)).transpose(0, 3, 1, 2))[:, 0]
        return {"masks": np.array([cv2.resize(1 - each, (WIDTH, HEIGHT)) for each in background])}

    return run
