"""A few crops, and the intermediate results that several descriptors share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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


@dataclass
class Batch:
    """Each property is computed once, when a descriptor first asks for it."""

    crops: Sequence[Pixels]
    networks: Networks

    @cached_property
    def images(self) -> Pixels:
        return stack(self.crops)

    @cached_property
    def hsv(self) -> Pixels:
        return colour.hsv(self.images)

    @cached_property
    def lab(self) -> Pixels:
        return colour.lab(self.images)

    @cached_property
    def gog(self) -> dict[str, Floats]:
        return gog.gog(self.images)

    @cached_property
    def masks(self) -> torch.Tensor:
        return torch.from_numpy(foreground(self.networks.ddn(), self.images))

    @cached_property
    def gog_foreground(self) -> dict[str, Floats]:
        return gog.gog(self.images, cell_weights(self.masks, gog.ROWS, gog.COLUMNS).numpy())

    @cached_property
    def lomo(self) -> dict[str, Floats]:
        return lomo.lomo(self.images)

    @cached_property
    def scncd_image(self) -> tuple[Floats, Floats]:
        """Local and global SCNCD, with pixels weighted by their distance from the middle."""
        weights = np.broadcast_to(scncd.centre_weights(), self.images.shape[:3])
        return scncd.region_descriptors(scncd.scncd(self.images, np.ascontiguousarray(weights)))

    @cached_property
    def scncd_foreground(self) -> tuple[Floats, Floats]:
        """Local and global SCNCD, with pixels weighted by DDN's mask."""
        return scncd.region_descriptors(scncd.scncd(self.images, self.masks.numpy()))

    @cached_property
    @torch.inference_mode()
    def fusion_maps(self) -> list[torch.Tensor]:
        images = stack(self.crops, fusion_net.HEIGHT, fusion_net.WIDTH)
        return self.networks.fusion_net().trunk.forward(network_input(images))

    @cached_property
    @torch.inference_mode()
    def fusion(self) -> Floats:
        elf = torch.from_numpy(elf16(self.crops))
        return self.networks.fusion_net().heads(self.fusion_maps[-1], elf).feature().numpy()

    @cached_property
    def fusion_rows(self) -> Floats:
        """Every stage of the fusion net, averaged over the person in each row of the last."""
        cells = (stage.permute(0, 2, 3, 1) for stage in self.fusion_maps)
        pooled = [pool_bands(stage, self.masks, fusion_net.ROWS) for stage in cells]
        return torch.cat(pooled, dim=2).flatten(1).numpy()
