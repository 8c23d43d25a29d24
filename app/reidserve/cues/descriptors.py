"""The table of raw descriptors.

A descriptor's version must rise with any change to the numbers it gives, since stored vectors and
models are only valid for the version that made them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reidserve.cues import dinov2
from reidserve.cues.batch import Batch
from reidserve.cues.colour_histograms import joint_histograms, marginal_histograms
from reidserve.cues.features import Matrix
from reidserve.cues.hog import hog
from reidserve.cues.siltp import siltp
from reidserve.cues.weights import DDN, DINOV2, FUSION_NET, Weights
from reidserve.imaging.geometry import stack

PATCH_ROWS = 31
GOG_STRIPS = 7
SCNCD_STRIPES = 16


@dataclass(frozen=True)
class Descriptor:
    """A way to describe crops as rows of numbers."""

    compute: Callable[[Batch], Matrix]
    rows: int = 1
    """How many equal runs of its numbers describe horizontal bands, from head to feet."""
    weights: Weights | None = None
    version: int = 1


def _thumbnails(batch: Batch) -> Matrix:
    return stack(list(batch.images), 16, 6).reshape(len(batch.crops), -1).astype(np.float32)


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
    "scncd_foreground_local": Descriptor(lambda b: b.scncd_foreground[0], SCNCD_STRIPES, DDN),
    "scncd_foreground_global": Descriptor(lambda b: b.scncd_foreground[1], weights=DDN),
    "gog_rgb": Descriptor(lambda batch: batch.gog["rgb"], GOG_STRIPS),
    "gog_lab": Descriptor(lambda batch: batch.gog["lab"], GOG_STRIPS),
    "gog_hsv": Descriptor(lambda batch: batch.gog["hsv"], GOG_STRIPS),
    "gog_nrng": Descriptor(lambda batch: batch.gog["nrng"], GOG_STRIPS),
    "lomo_colour": Descriptor(lambda batch: batch.lomo["colour"]),
    "lomo_siltp3": Descriptor(lambda batch: batch.lomo["siltp3"]),
    "lomo_siltp5": Descriptor(lambda batch: batch.lomo["siltp5"]),
    "fusion": Descriptor(lambda batch: batch.fusion, weights=FUSION_NET),
    "dinov2": Descriptor(lambda batch: batch.networks.dinov2()(batch.crops), dinov2.ROWS, DINOV2),
}


def provenance(names: Iterable[str]) -> dict[str, Any]:
    """The versions of these descriptors, and the hashes and terms of the weights behind them."""
    used = {name: DESCRIPTORS[name] for name in sorted(names)}
    files = [descriptor.weights for descriptor in used.values() if descriptor.weights]
    return {
        "cues": {name: descriptor.version for name, descriptor in used.items()},
        "weights": {file.name: {"sha256": file.sha256, "terms": file.terms} for file in files},
    }
