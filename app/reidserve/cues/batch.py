"""A few crops, and the intermediate results that several descriptors share."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np
import torch

from reidserve.arrays import Floats, Pixels
from reidserve.cues import fusion_net, gog, lomo, scncd
from reidserve.cues.elf16 import elf16
from reidserve.cues.networks import Networks
from reidserve.cues.pooling import cell_weights, pool_bands
from reidserve.imaging import colour
from reidserve.imaging.foreground import foreground
from reidserve.imaging.geometry import stack
from reidserve.imaging.tensors import network_input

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
    def gog_foreground(self) -> dict[str, Floats]:
        spaces = [space for space in gog.SPACES if f"gog_foreground_{space}" in self._wanted]
        return gog.gog(self.images, cell_weights(self.masks, gog.ROWS, gog.COLUMNS).numpy(), spaces)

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
    def fusion_maps(self) -> list[torch.Tensor]:
        images = stack(self.crops, fusion_net.HEIGHT, fusion_net.WIDTH)
        return self.networks.fusion().trunk(network_input(images))

    @_Once
    @torch.no_grad()
    def fusion(self) -> Floats:
        elf = torch.from_numpy(elf16(self.crops))
        return self.networks.fusion().net.heads(self.fusion_maps[-1], elf).feature().numpy()

    @_Once
    def fusion_rows(self) -> Floats:
        """Every stage of the fusion net, averaged over the person in each row of the last."""
        cells = (stage.permute(0, 2, 3, 1) for stage in self.fusion_maps)
        pooled = [pool_bands(stage, self.masks, fusion_net.ROWS) for stage in cells]
        return torch.cat(pooled, dim=2).flatten(1).numpy()
