"""The heads that our re-identification networks share. `nets.person_net` trains them."""

import numpy as np

from reidserve.arrays import Floats
from reidserve.cues.networks.definition import Tensors
from reidserve.cues.networks.operations import norm_parameters

STRIPES = 4


def unit(vectors: Floats) -> Floats:
    """Scale along the last axis to length one. Zero stays zero."""
    return np.asarray(vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None])


def _batch_norm(x: Floats, tensors: Tensors, name: str) -> Floats:
    scale, bias, mean, variance = norm_parameters(tensors, name)
    return np.asarray((x - mean) / np.sqrt(variance + 1e-5) * scale + bias)


def dense(x: Floats, tensors: Tensors, name: str) -> Floats:
    """A linear layer and its batch normalisation, from (images, inputs) to (images, outputs)."""
    return _batch_norm(x @ tensors[f"{name}.0.weight"].T, tensors, f"{name}.1")


def embedding(tensors: Tensors, whole: Floats, stripes: Floats, branch: Floats) -> Floats:
    """The three heads at equal weight in one unit vector, (images, 3 × width).

    They take the backbone pooled over the image, (images, width), and by stripe, (images, 4,
    width), and a second branch, (images, numbers).
    """
    whole = _batch_norm(whole, tensors, "heads.neck")
    parts = [dense(stripes[:, n], tensors, f"heads.stripes.{n}") for n in range(STRIPES)]
    fused = dense(np.hstack([whole, *parts, branch]), tensors, "heads.fusion")
    return unit(np.hstack([unit(fused), unit(whole), unit(np.hstack([unit(p) for p in parts]))]))
