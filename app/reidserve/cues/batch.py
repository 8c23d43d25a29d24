"""A few crops, and the intermediate results that several descriptors share."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from typing import TypeVar, cast

import numpy as np

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted import gog, lomo, scncd
from reidserve.cues.handcrafted.strip_gaussians import strip_gaussians
from reidserve.cues.networks.definition import Network
from reidserve.cues.networks.loading import Networks
from reidserve.cues.networks.pooling import cell_weights
from reidserve.cues.networks.table import DDN
from reidserve.imaging import colour
from reidserve.imaging.geometry import stack

_Value = TypeVar("_Value")


def _once(method: Callable[..., _Value]) -> Callable[..., _Value]:
    """Cache a method's results in its batch. Python 3.11's `cached_property` has a global lock."""

    @wraps(method)
    def cached(batch: "Batch", *arguments: object) -> _Value:
        key = method, *arguments
        with batch.locks.setdefault(key, threading.Lock()):
            if key not in batch.values:
                batch.values[key] = method(batch, *arguments)
            return cast(_Value, batch.values[key])

    return cached


class Batch:
    """Each result is computed once, by the first thread whose descriptor asks for it."""

    def __init__(
        self, crops: Sequence[Pixels], networks: Networks, wanted: Collection[str]
    ) -> None:
        self.crops, self._networks, self._wanted = crops, networks, wanted
        self.locks: dict[object, threading.Lock] = {}
        self.values: dict[object, object] = {}

    @_once
    def images(self) -> Pixels:
        """The crops at the hand-crafted cues' size, (images, 128, 48, 3)."""
        return stack(self.crops)

    @_once
    def hsv(self) -> Pixels:
        return colour.hsv(self.images())

    @_once
    def lab(self) -> Pixels:
        return colour.lab(self.images())

    @_once
    def gog(self) -> dict[str, Floats]:
        return gog.gog(self.images())

    @_once
    def outputs(self, network: Network) -> Mapping[str, Floats]:
        return self._networks.loaded(network)(self)

    @property
    def masks(self) -> Floats:
        """(images, 128, 48): the probability that a pixel shows the person."""
        return self.outputs(DDN)["masks"]

    @_once
    def gog_weights(self) -> Floats:
        """How much of each of GOG's patches is the person, (images, 64, 24)."""
        return cell_weights(self.masks, gog.ROWS, gog.COLUMNS)

    @_once
    def gog_foreground(self) -> dict[str, Floats]:
        spaces = [space for space in gog.SPACES if f"gog_foreground_{space}" in self._wanted]
        return gog.gog(self.images(), lambda image: self.gog_weights()[image], spaces)

    @_once
    def strip_gaussians(self) -> tuple[Floats, Floats]:
        return strip_gaussians(self.images(), self.masks)

    @_once
    def lomo(self) -> dict[str, Floats]:
        return lomo.lomo(self.images())

    @_once
    def scncd_image(self) -> tuple[Floats, Floats]:
        """Local and global SCNCD, with pixels weighted by their distance from the middle."""
        weights = np.broadcast_to(scncd.centre_weights(), self.images().shape[:3])
        return scncd.region_descriptors(scncd.scncd(self.images(), np.ascontiguousarray(weights)))

    @_once
    def scncd_foreground(self) -> tuple[Floats, Floats]:
        """Local and global SCNCD, with pixels weighted by DDN's mask."""
        return scncd.region_descriptors(scncd.scncd(self.images(), self.masks))
