"""A few crops, and the intermediate results that several descriptors share."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np
import torch

from reidserve.arrays import Floats, Pixels
from reidserve.cues.handcrafted import gog, lomo, scncd
from reidserve.cues.networks.networks import Networks
from reidserve.cues.networks.pooling import cell_weights
from reidserve.imaging import colour
from reidserve.imaging.foreground import foreground
from reidserve.imaging.geometry import stack

_Value = TypeVar("_Value")


class _Once(Generic[_Value]):
    """A cached property with a lock for each batch. Python 3.11's has one for all of them."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute

    def __get__(self, batch: "Batch", _: type) -> _Value:
        with batch.locks.setdefault(self, threading.Lock()):
            if self not in batch.values:
                batch.values[self] = self._compute(batch)
            return cast(_Value, batch.values[self])


class Batch:
    """Each property is computed once, by the first thread whose descriptor asks for it."""

    def __init__(
        self, crops: Sequence[Pixels], networks: Networks, wanted: Collection[str]
    ) -> None:
        self.crops, self.networks, self._wanted = crops, networks, wanted
        self.locks: dict[object, threading.Lock] = {}
        self.values: dict[object, object] = {}

    @_Once
    def images(self) -> Pixels:
        return stack(self.crops)

    @_Once
    def hsv(self) -> Pixels:
        return colour.hsv(self.images)

    @_Once
    def lab(self) -> Pixels:
        return colour.lab(self.images)

    @_Once
    def gog(self) -> dict[str, Floats]:
        return gog.gog(self.images)

    @_Once
    def masks(self) -> torch.Tensor:
        return torch.from_numpy(foreground(self.networks.ddn(), self.images))

    @_Once
    def gog_weights(self) -> Floats:
        return cell_weights(self.masks, gog.ROWS, gog.COLUMNS).numpy()

    @_Once
    def gog_foreground(self) -> dict[str, Floats]:
        spaces = [space for space in gog.SPACES if f"gog_foreground_{space}" in self._wanted]
        return gog.gog(self.images, lambda image: self.gog_weights[image], spaces)

    @_Once
    def lomo(self) -> dict[str, Floats]:
        return lomo.lomo(self.images)

    @_Once
    def scncd_image(self) -> tuple[Floats, Floats]:
        """Local and global SCNCD, with pixels weighted by their distance from the middle."""
        weights = np.broadcast_to(scncd.centre_weights(), self.images.shape[:3])
        return scncd.region_descriptors(scncd.scncd(self.images, np.ascontiguousarray(weights)))

    @_Once
    def scncd_foreground(self) -> tuple[Floats, Floats]:
        """Local and global SCNCD, with pixels weighted by DDN's mask."""
        return scncd.region_descriptors(scncd.scncd(self.images, self.masks.numpy()))

    @_Once
    def adapted(self) -> tuple[Floats, Floats]:
        """The adapted DINOv2's tokens in bands, and its embedding."""
        return self.networks.adapted()(self.crops, self.masks)
