"""The table of raw descriptors: the hand-crafted ones, and each output of each network.

A descriptor's version must rise with any change to the numbers it gives, since stored vectors and
models are only valid for the version that made them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reidserve.cues.batch import Batch
from reidserve.cues.features import Matrix
from reidserve.cues.handcrafted import gog, strip_gaussians
from reidserve.cues.handcrafted.colour_histograms import joint_histograms, marginal_histograms
from reidserve.cues.handcrafted.hog import hog
from reidserve.cues.handcrafted.siltp import siltp
from reidserve.cues.networks.definition import Network, Output
from reidserve.cues.networks.table import DDN, EMBEDDER_PREFIX, NETWORKS, operators_embedder
from reidserve.cues.networks.weights import file_sha256
from reidserve.imaging.geometry import stack

PATCH_ROWS = 31
SCNCD_STRIPES = 16


@dataclass(frozen=True)
class Descriptor:
    """A way to describe crops as rows of numbers."""

    family: str
    """Descriptors of one family share their work, so one thread computes them all."""
    compute: Callable[[Batch], Matrix]
    rows: int = 1
    """How many equal runs of its numbers describe bands from head to feet, or a net's heads."""
    masked: bool = False
    """Whether it depends on `Batch.masks`."""
    slow: bool = False
    """Whether it is started before the quick ones."""
    network: Network | None = None
    """The network whose output it is."""
    version: int = 1

    @property
    def networks(self) -> tuple[Network, ...]:
        """Every network whose weights its numbers depend on."""
        return (self.network.lineage if self.network else ()) + (DDN,) * self.masked


def _thumbnails(batch: Batch) -> Matrix:
    return stack(list(batch.images()), 16, 6).reshape(len(batch.crops), -1).astype(np.float32)


def _gog(space: str, masked: bool) -> Descriptor:
    def compute(batch: Batch) -> Matrix:
        return (batch.gog_foreground() if masked else batch.gog())[space]

    return Descriptor("gog", compute, gog.STRIPS, masked, slow=True)


HANDCRAFTED: Mapping[str, Descriptor] = {
    "thumbnail": Descriptor("thumbnail", _thumbnails),
    "hsv_joint": Descriptor("hsv", lambda b: joint_histograms(b.hsv()), PATCH_ROWS),
    "lab_joint": Descriptor("lab", lambda b: joint_histograms(b.lab()), PATCH_ROWS),
    "hsv_marginal": Descriptor("hsv", lambda b: marginal_histograms(b.hsv()), PATCH_ROWS),
    "lab_marginal": Descriptor("lab", lambda b: marginal_histograms(b.lab()), PATCH_ROWS),
    "hog": Descriptor("hog", lambda b: hog(b.images()), PATCH_ROWS),
    "siltp": Descriptor("siltp", lambda b: siltp(b.images()), PATCH_ROWS),
    "scncd_image_local": Descriptor("scncd", lambda b: b.scncd_image()[0], SCNCD_STRIPES),
    "scncd_image_global": Descriptor("scncd", lambda b: b.scncd_image()[1]),
    "scncd_foreground_local": Descriptor(
        "scncd", lambda b: b.scncd_foreground()[0], SCNCD_STRIPES, masked=True
    ),
    "scncd_foreground_global": Descriptor("scncd", lambda b: b.scncd_foreground()[1], masked=True),
    **{f"gog_{space}": _gog(space, masked=False) for space in gog.SPACES},
    **{f"gog_foreground_{space}": _gog(space, masked=True) for space in gog.SPACES},
    "gaussians_pixels": Descriptor(
        "gaussians", lambda b: b.strip_gaussians()[0], strip_gaussians.STRIPS, masked=True
    ),
    "gaussians_patches": Descriptor(
        "gaussians", lambda b: b.strip_gaussians()[1], strip_gaussians.STRIPS, masked=True
    ),
    "lomo_colour": Descriptor("lomo", lambda b: b.lomo()["colour"]),
    "lomo_siltp3": Descriptor("lomo", lambda b: b.lomo()["siltp3"]),
    "lomo_siltp5": Descriptor("lomo", lambda b: b.lomo()["siltp5"]),
}


def learned_descriptors(networks: Iterable[Network]) -> dict[str, Descriptor]:
    """A descriptor for each output of these networks."""

    def of(network: Network, name: str, output: Output) -> Descriptor:
        return Descriptor(
            network.id,
            lambda batch: batch.outputs(network)[name],
            output.rows,
            output.masked,
            slow=True,
            network=network,
            version=output.version,
        )

    return {
        output.descriptor or f"{network.id}/{name}": of(network, name, output)
        for network in networks
        for name, output in network.outputs.items()
    }


def embedder_name(path: Path) -> str:
    """The descriptor of an ONNX file. It holds the file's hash, so another file is another cue."""
    return EMBEDDER_PREFIX + file_sha256(path)


def descriptor(name: str) -> Descriptor:
    """The descriptor of a name. Raises `KeyError` if this release has none."""
    if name.startswith(EMBEDDER_PREFIX):
        return learned_descriptors([operators_embedder(name.removeprefix(EMBEDDER_PREFIX))])[name]
    return HANDCRAFTED.get(name) or learned_descriptors(NETWORKS)[name]
