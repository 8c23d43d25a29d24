"""Crops of people with masks of their clothes, from which `made_up_people` draws its batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import ccp
import market
from reidserve.arrays import Pixels
from reidserve.imaging.geometry import resize, stack
from reidserve.nets.cuda import best_device
from reidserve.nets.ddn import PARTS, hog_input, load_ddn

SIZE = (128, 64)

PHOTOS = 0.15
"""The street photos' share of the people, beside Market-1501's."""

_TOP, _LEGS = PARTS.index("upper clothes"), PARTS.index("lower clothes")
_BOXES_A_PHOTO = 6


def _tensor(images: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(stack(images, *SIZE)).permute(0, 3, 1, 2).contiguous().to(best_device())


@dataclass(frozen=True, eq=False)
class Figures:
    """Images of people, on the device that trains."""

    images: Tensor
    """(images, 6, 128, 64) bytes by person: RGB, then masks of the person, top and legs."""
    counts: Tensor
    """(people,): how many images each has."""

    def __len__(self) -> int:
        return len(self.counts)

    def unlikeness(self) -> Tensor:
        """(people, people): the distance between the mean colours of their tops and their legs."""
        colours = []
        for images in self.images.split(self.counts.tolist()):
            pixels, masks = images[:, :3].float(), images[:, 4:].float()
            sums = torch.einsum("icyx,ipyx->cp", pixels, masks)
            colours.append((sums / (masks.sum(dim=(0, 2, 3)) + 1)).flatten())
        return torch.cdist(torch.stack(colours), torch.stack(colours))

    @classmethod
    @torch.no_grad()
    def of_market(cls, folder: Path) -> Self:
        """Market-1501's training people, with the masks that DDN finds."""
        trained, _ = market.read_training_set(folder)
        crops, ddn, masks = trained.crops, load_ddn().to(best_device()), []
        for start in range(0, len(crops), 512):
            hog = hog_input(stack(crops[start : start + 512])).to(best_device())
            parts = functional.interpolate(ddn(hog).parts.softmax(dim=1), SIZE, mode="bilinear")
            masks.append(torch.stack([1 - parts[:, 0], parts[:, _TOP], parts[:, _LEGS]], dim=1))
        images = torch.cat([_tensor(crops), (255 * torch.cat(masks)).byte()], dim=1)
        counts = np.unique(trained.labels.person, return_counts=True)[1]
        return cls(images, torch.tensor(counts, device=best_device()))

    @classmethod
    def of_photos(cls, photos: Sequence[ccp.Photo]) -> Self:
        """A person for each street photo, in a few boxes, with its makers' masks."""
        rng, images = np.random.default_rng(0), []
        for photo in photos:
            for _ in range(_BOXES_A_PHOTO):
                crop, parts = ccp.frame(photo, rng)
                masks = 255 * np.dstack([parts > 0, parts == _TOP, parts == _LEGS]).astype(np.uint8)
                images.append(resize(np.dstack([ccp.degrade([crop], rng)[0], masks]), *SIZE))
        counts = torch.full((len(photos),), _BOXES_A_PHOTO, device=best_device())
        return cls(_tensor(images), counts)


def backgrounds(photos: Sequence[ccp.Photo]) -> Tensor:
    """What lies beside the people in street photos, (images, 3, 128, 64) bytes."""
    rng = np.random.default_rng(0)
    return _tensor([ccp.scenery(photos, rng) for _ in range(3 * len(photos))])


def read(photos_zip: Path, market_folder: Path | None) -> tuple[dict[Figures, float], Tensor]:
    """Each source of figures with its share of the people, and backgrounds.

    The best device then is torch's default, on which `made_up_people` draws its numbers.
    """
    photos = [photo for part in ccp.read_split(photos_zip) for photo in part if photo.body[3]]
    shares = {Figures.of_market(market_folder): 1 - PHOTOS} if market_folder else {}
    shares[Figures.of_photos(photos)] = PHOTOS if market_folder else 1
    torch.set_default_device(best_device())
    return shares, backgrounds(photos)
