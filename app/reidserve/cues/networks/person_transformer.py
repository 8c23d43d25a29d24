"""Our small transformers as cues. `nets.person_transformer` describes them."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from reidserve.arrays import Floats
from reidserve.cues.networks import dinov2, heads
from reidserve.cues.networks.definition import Inputs, Run, Weights
from reidserve.cues.networks.dinov2 import CHANNELS, EPSILON, PATCH
from reidserve.cues.networks.heads import STRIPES
from reidserve.cues.networks.operations import Do, Value
from reidserve.cues.networks.pooling import BANDS, band_shares, cell_weights
from reidserve.cues.networks.runtime import compiled

BACKBONE = "backbone."
"""What the names of the transformer's own tensors begin with."""

STAGES = 4
"""Neighbouring layers say much the same, so their tokens are summed into this many stages."""


def stages(layers: Sequence[Value]) -> list[list[Value]]:
    """The layers that each stage sums."""
    return [[layers[n] for n in stage] for stage in np.array_split(range(len(layers)), STAGES)]


def load(weights: Weights) -> Run:
    """A network that gives an `embedding`, and means of normalised tokens.

    `rows`, (images, rows × stages × 384), is over the network's own attention. `bands`, (images,
    8 × layers × 384), is over DDN's mask, and is given only if the network's row lists it.
    """
    tensors = weights.tensors(("heads.", "attention", "grid"))
    grid = rows, columns = int(tensors["grid"][0]), int(tensors["grid"][1])

    def layers(do: Do, cut: Value) -> Value:
        """Every layer's tokens, (images, tokens, layers × 384)."""
        parameters = {n.removeprefix(BACKBONE): t for n, t in weights.tensors((BACKBONE,)).items()}
        ones = np.ones(CHANNELS, np.float32)
        tokens = dinov2.layers(do, cut, parameters)
        normal = (do("LayerNormalization", x, ones, 0 * ones, epsilon=EPSILON) for x in tokens)
        return do("Concat", *normal, axis=2)

    transform = compiled(weights, layers, (1 + rows * columns, 3 * PATCH**2))

    def run(inputs: Inputs) -> dict[str, Floats]:
        tokens = transform(dinov2.patches(inputs.crops, grid))
        count, cells = len(tokens), tokens[:, 1:].reshape(len(tokens), *grid, -1)
        attention = special.softmax(cells[..., -CHANNELS:] @ tensors["attention"], axis=2)
        means = (attention[:, :, None] @ cells).reshape(count, rows, -1, CHANNELS)
        summed = [np.sum(stage, axis=0) for stage in stages(list(np.moveaxis(means, 2, 0)))]
        stripes = means[:, :, -1].reshape(count, STRIPES, -1, CHANNELS).mean(axis=2)
        class_token = tokens[:, 0, -CHANNELS:]
        outputs = {
            "rows": np.stack(summed, axis=2).reshape(count, -1),
            "embedding": heads.embedding(tensors, stripes.mean(axis=1), stripes, class_token),
        }
        if "bands" in weights.network.outputs:
            bands = band_shares(cell_weights(inputs.masks, *grid), BANDS) @ tokens[:, 1:]
            outputs["bands"] = bands.reshape(count, -1)
        return outputs

    return run
