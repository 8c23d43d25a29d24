"""The table of raw descriptors.

A descriptor's version must rise with any change to the numbers it gives, since stored vectors and
models are only valid for the version that made them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reidserve.cues.batch import Batch
from reidserve.cues.features import Matrix
from reidserve.cues.handcrafted import gog
from reidserve.cues.handcrafted.colour_histograms import joint_histograms, marginal_histograms
from reidserve.cues.handcrafted.hog import hog
from reidserve.cues.handcrafted.siltp import siltp
from reidserve.cues.networks.pooling import BANDS
from reidserve.cues.networks.weights import (
    ADAPTED_DINOV2,
    DDN,
    DINOV2,
    FUSION_NET,
    Weights,
    file_sha256,
)
from reidserve.imaging.geometry import stack

PATCH_ROWS = 31
SCNCD_STRIPES = 16


@dataclass(frozen=True)
class Descriptor:
    """A way to describe crops as rows of numbers."""

    compute: Callable[[Batch], Matrix]
    rows: int = 1
    """How many equal runs of its numbers describe bands from head to feet, or a net's heads."""
    weights: tuple[Weights, ...] = ()
    version: int = 1


def _thumbnails(batch: Batch) -> Matrix:
    return stack(list(batch.images), 16, 6).reshape(len(batch.crops), -1).astype(np.float32)


def _gog(space: str) -> Descriptor:
    return Descriptor(lambda batch: batch.gog[space], gog.STRIPS)


def _gog_foreground(space: str) -> Descriptor:
    return Descriptor(lambda batch: batch.gog_foreground[space], gog.STRIPS, (DDN,))


DESCRIPTORS: Mapping[str, Descriptor] = {
    "thumbnail": Descriptor(_thumbnails),
    "hsv_joint": Descriptor(lambda batch: joint_histograms(batch.hsv), PATCH_ROWS),
    "lab_joint": Descriptor(lambda batch: joint_histograms(batch.lab), PATCH_ROWS),
    "hsv_marginal": Descriptor(lambda batch: marginal_histograms(batch.hsv), PATCH_ROWS),
    "lab_marginal": Descriptor(lambda batch: marginal_histograms(batch.lab), PATCH_ROWS),
    "hog": Descriptor(lambda batch: hog(batch.images), PATCH_ROWS),
    "siltp": Descriptor(lambda batch: siltp(batch.images), PATCH_ROWS),
    "scncd_image_local": Descriptor(lambda batch: batch.scncd_image[0], SCNCD_STRIPES),
    "scncd_image_global": Descriptor(lambda batch: batch.scncd_image[1]),
    "scncd_foreground_local": Descriptor(lambda b: b.scncd_foreground[0], SCNCD_STRIPES, (DDN,)),
    "scncd_foreground_global": Descriptor(lambda b: b.scncd_foreground[1], weights=(DDN,)),
    **{f"gog_{space}": _gog(space) for space in gog.SPACES},
    **{f"gog_foreground_{space}": _gog_foreground(space) for space in gog.SPACES},
    "lomo_colour": Descriptor(lambda batch: batch.lomo["colour"]),
    "lomo_siltp3": Descriptor(lambda batch: batch.lomo["siltp3"]),
    "lomo_siltp5": Descriptor(lambda batch: batch.lomo["siltp5"]),
    "fusion": Descriptor(lambda batch: batch.networks.fusion()(batch.crops), 3, (FUSION_NET,)),
    "dinov2": Descriptor(
        lambda batch: batch.networks.dinov2()(batch.crops, batch.masks).bands, BANDS, (DINOV2, DDN)
    ),
    "adapted_bands": Descriptor(lambda b: b.adapted[0], BANDS, (ADAPTED_DINOV2, DINOV2, DDN)),
    "adapted_embedding": Descriptor(lambda b: b.adapted[1], 3, (ADAPTED_DINOV2, DINOV2)),
}


_EMBEDDER = "embedder:"


def embedder_name(path: Path) -> str:
    """The descriptor of an ONNX file. It holds the file's hash, so another file is another cue."""
    return _EMBEDDER + file_sha256(path)


def is_known(name: str) -> bool:
    """Whether this release can compute a descriptor, given its weights."""
    return name in DESCRIPTORS or name.startswith(_EMBEDDER)


def descriptor(name: str) -> Descriptor:
    """An entry of the table, or an operator's embedder."""
    if name in DESCRIPTORS:
        return DESCRIPTORS[name]
    file = Weights("embedder", "The operator's own", pinned_sha256=name.removeprefix(_EMBEDDER))
    return Descriptor(lambda batch: batch.networks.embedder(file)(batch.crops), weights=(file,))


def provenance(names: Iterable[str]) -> dict[str, Any]:
    """The versions of these descriptors, and the hashes and terms of the weights behind them."""
    used = {name: descriptor(name) for name in sorted(names)}
    files = [file for each in used.values() for file in each.weights]
    return {
        "cues": {name: each.version for name, each in used.items()},
        "weights": {file.name: {"sha256": file.sha256, "terms": file.terms} for file in files},
    }
