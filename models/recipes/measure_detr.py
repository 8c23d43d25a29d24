"""Measure the values that each feature map of DETR's ResNet takes, so that it can run in bytes.

python models/recipes/measure_detr.py PHOTO... --out models/detr.json
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reidserve.cues.networks.loading import Networks
from reidserve.cues.networks.pixels import network_input
from reidserve.imaging.decode import Frame
from reidserve.nets.eager import eagerly
from reidserve.settings import read_settings
from reidserve.video import detr

_SIZE = (448, 608)


class _Span(tuple[float, float]):
    """Stands in for a layer's span, and says only whether the layer ends in a ReLU."""

    layer: str


class _Spans(dict[str, _Span]):
    def __missing__(self, layer: str) -> _Span:
        span = _Span((-1 if layer.endswith(("conv3", "downsample.0")) else 0, 1))
        span.layer = layer
        return span


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    tensors = Networks(read_settings().sources).weights(detr.DETR).tensors()
    seen = defaultdict(list)

    def do(operator: str, *inputs: Any, **attributes: Any) -> torch.Tensor:
        result = eagerly(operator, *map(torch.as_tensor, inputs), **attributes)
        if isinstance(span := attributes.get("span"), _Span):
            seen[span.layer].append((result.min().item(), result.max().item()))
        return result

    for photo in arguments.photos:
        image = network_input([Frame(photo.read_bytes()).overview()], *_SIZE)
        detr.resnet(do, image, tensors, _Spans())
    spans = {layer: np.mean(ends, axis=0).round(4).tolist() for layer, ends in seen.items()}
    arguments.out.write_text(json.dumps(spans) + "\n")


if __name__ == "__main__":
    main()
