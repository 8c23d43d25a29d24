"""DINOv2, plain or adapted, as a cue: its tokens averaged over the person, band by band."""

from collections.abc import Callable

import numpy as np

from reidserve.arrays import Floats
from reidserve.cues.networks import dinov2, heads
from reidserve.cues.networks.definition import Inputs, Run, Tensors, Weights
from reidserve.cues.networks.dinov2 import CHANNELS, EPSILON, GRID, PATCH
from reidserve.cues.networks.operations import Do, Value
from reidserve.cues.networks.runtime import compiled

BACKGROUND = 0.02
"""What the background still weighs, so that a band with no person in it has a mean."""

BANDS = 8
_TOKENS = 1 + GRID[0] * GRID[1]


def cell_weights(masks: Floats, rows: int, columns: int) -> Floats:
    """Masks, (images, height, width), as positive weights on a grid that divides them evenly."""
    bands = masks.reshape(len(masks), rows, -1, masks.shape[2]).mean(axis=2)
    return np.asarray(bands.reshape(len(masks), rows, columns, -1).mean(axis=3) + BACKGROUND)


def band_shares(weights: Floats, bands: int) -> Floats:
    """Turn (images, rows, columns) into (images, bands, cells): each cell's share of each band."""
    own = weights.reshape(len(weights), 1, bands, -1) * np.eye(bands, dtype=np.float32)[..., None]
    return np.asarray(own / own.sum(axis=(2, 3), keepdims=True)).reshape(len(weights), bands, -1)


def _pooled(weights: Weights, parameters: Callable[[], Tensors]) -> Run:
    """A network that gives three means of normalised tokens.

    `bands`, (images, 8 × layers × 384), is over the person after every layer. Of the last layer,
    `class token` is (images, 384), and `stripes`, (images, 4, 384), includes the background.
    """

    def means(do: Do, cut: Value, shares: Value) -> Value:
        ones = np.ones(CHANNELS, np.float32)
        tokens = dinov2.layers(do, cut, parameters())
        normal = (do("LayerNormalization", x, ones, 0 * ones, epsilon=EPSILON) for x in tokens)
        return do("Concat", *(do("MatMul", shares, x) for x in normal), axis=2)

    unmasked = np.zeros((BANDS + 1 + heads.STRIPES, _TOKENS), np.float32)
    unmasked[BANDS, 0] = 1
    unmasked[BANDS + 1 :, 1:] = band_shares(np.ones((1, *GRID), np.float32), heads.STRIPES)
    pool = compiled(weights, means, (_TOKENS, 3 * PATCH**2), unmasked.shape)

    def run(inputs: Inputs) -> dict[str, Floats]:
        cut = dinov2.patches(inputs.crops)
        shares = np.repeat(unmasked[None], len(cut), axis=0)
        shares[:, :BANDS, 1:] = band_shares(cell_weights(inputs.masks, *GRID), BANDS)
        pooled = pool(cut, shares)
        bands, last = pooled[:, :BANDS].reshape(len(cut), -1), pooled[:, BANDS:, -CHANNELS:]
        return {"bands": bands, "class token": last[:, 0], "stripes": last[:, 1:]}

    return run


def load_plain(weights: Weights) -> Run:
    """DINOv2 as its makers trained it."""
    return _pooled(weights, lambda: dinov2.read(weights.file))


def load_adapted(weights: Weights) -> Run:
    """DINOv2 with the changes and heads of `nets.adapted_dinov2`. It also gives an `embedding`."""

    def parameters() -> Tensors:
        assert weights.base
        adapted, changes = dinov2.read(weights.base.file), weights.tensors(("up.", "down."))
        for name, tensor in adapted.items():
            if tensor.ndim == 2:
                tensor += changes[f"up.{name}"] @ changes[f"down.{name}"]
        return adapted

    pooled, tensors = _pooled(weights, parameters), weights.tensors(("heads.",))

    def run(inputs: Inputs) -> dict[str, Floats]:
        means = pooled(inputs)
        stripes = means["stripes"]
        embedding = heads.embedding(tensors, stripes.mean(axis=1), stripes, means["class token"])
        return {"bands": means["bands"], "embedding": embedding}

    return run
