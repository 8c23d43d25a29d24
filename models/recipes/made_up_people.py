"""Batches of people who do not exist, as cameras that do not exist would show them.

A few hundred real people are soon known by heart. So each batch makes up new ones, by dyeing
clothes, reordering the colours and giving one person another's legs. All of it is done on the
device that trains.

Images are (images, channels, 128, 64) from 0 to 1, with each person's shots side by side.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from figures import SIZE, Figures

GROUP = 8
"""So many people of a batch are dressed alike, since strangers in other colours teach nothing."""


@dataclass(frozen=True)
class Variety:
    """What a batch holds. Numbers below 1 are shares of its people or its images."""

    people: int = 32
    shots: int = 2
    reordered: float = 0.5
    """With the colour channels in any order."""
    mixed: float = 0.15
    dyed: float = 0.35
    moved: float = 0.25
    """Before another background."""
    light: float = 1.2
    """The strength of changes to exposure, white balance, haze and saturation."""
    warp: float = 0.05
    """The strength of a smooth distortion, which stands in for other poses."""
    degraded: float = 0.15
    erased: float = 0.3


class Batch(NamedTuple):
    images: Tensor
    clean: Tensor
    """The same images before they were lit, degraded and partly erased."""
    masks: Tensor
    """(images, 1, 128, 64): where the person is."""
    people: Tensor
    """(images,): equal numbers show one person."""


class MadeUpPeople:
    """Call it for a batch. Each source of figures has its share of the people."""

    def __init__(
        self, sources: Mapping[Figures, float], backgrounds: Tensor, variety: Variety
    ) -> None:
        self.variety, self._backgrounds = variety, backgrounds
        self._images = torch.cat([each.images for each in sources])
        self._counts = torch.cat([each.counts for each in sources])
        self._starts = self._counts.cumsum(0) - self._counts
        self._chances = torch.cat(
            [torch.full(s.counts.shape, sources[s] / len(s)) for s in sources]
        )
        self._unlikeness = torch.block_diag(*(each.unlikeness() + 1 for each in sources))
        self._unlikeness[self._unlikeness == 0] = torch.inf
        self._orders = torch.eye(3)[torch.tensor(list(permutations(range(3))))]
        self._luma = torch.tensor([0.299, 0.587, 0.114])[:, None, None]
        self._y, self._x = ((2 * torch.arange(n) + 1) / n - 1 for n in SIZE)
        self._y = self._y[:, None]
        self._size = variety.people * variety.shots

    def __call__(self) -> Batch:
        variety, person = self.variety, self._look_alikes()
        first = self._by_person(partial(torch.randint, 2**30)).flatten()
        step = 1 + (self._by_person(torch.rand).flatten() * (self._counts[person] - 1)).long()
        shot = (first + step * torch.arange(self._size)) % self._counts[person]
        figures = self._images[self._starts[person] + shot] / 255
        mixed = self._by_person(torch.rand) < variety.mixed
        below = torch.sigmoid(40 * (self._y - 0.05 - 0.04 * self._normal())) * mixed
        figures = torch.lerp(figures, figures.roll(variety.shots, dims=0), below)
        dyed = self._by_group(torch.rand) < variety.dyed
        order = self._by_group(partial(torch.randint, len(self._orders)))
        order = (order * (self._by_group(torch.rand) < variety.reordered)).flatten()
        masks = figures[:, 3:4]
        images = self._moved(self._reordered(self._dyed(figures, dyed), order), masks)
        clean, masks = self._framed(torch.cat([images, masks], dim=1)).split([3, 1], dim=1)
        images = self._erased(self._degraded(self._lit(clean))).clamp(0, 1)
        passing = -1 - torch.arange(self._size) // variety.shots
        people = torch.where((mixed | dyed).flatten(), passing, person * len(self._orders) + order)
        return Batch(images, clean, masks, people)

    def _look_alikes(self) -> Tensor:
        """Each image's real person. A group is drawn from those nearest to somebody in colour."""
        groups = self.variety.people // GROUP
        nearest = self._unlikeness[self._chances.multinomial(groups)].argsort(dim=1)
        drawn = torch.rand(groups, 4 * GROUP).argsort(dim=1)[:, :GROUP]
        return nearest.gather(1, drawn).repeat_interleave(self.variety.shots)

    def _by_person(self, draw: Callable[..., Tensor], channels: int = 1) -> Tensor:
        return draw((self.variety.people, channels, 1, 1)).repeat_interleave(self.variety.shots, 0)

    def _by_group(self, draw: Callable[..., Tensor], channels: int = 1) -> Tensor:
        drawn = draw((self.variety.people // GROUP, channels, 1, 1))
        return drawn.repeat_interleave(GROUP * self.variety.shots, dim=0)

    def _uniform(self, low: float = 0, high: float = 1, channels: int = 1) -> Tensor:
        return torch.empty(self._size, channels, 1, 1).uniform_(low, high)

    def _normal(self, channels: int = 1) -> Tensor:
        return torch.randn(self._size, channels, 1, 1)

    def _smooth_noise(self, rows: int, columns: int) -> Tensor:
        coarse = torch.randn(self._size, 1, rows, columns)
        return functional.interpolate(coarse, SIZE, mode="bilinear", align_corners=True)

    def _grey(self, images: Tensor) -> Tensor:
        return (images * self._luma).sum(dim=1, keepdim=True)

    def _reordered(self, images: Tensor, order: Tensor) -> Tensor:
        return (self._orders[order] @ images.flatten(2)).view_as(images)

    def _dyed(self, figures: Tensor, dyed: Tensor) -> Tensor:
        """Give top and legs new colours under the same folds. Half of them cover bare limbs too."""
        images, person, top, legs = figures.split([3, 1, 1, 1], dim=1)
        for part, (start, end) in ((top, (-0.6, 0.1)), (legs, (0.1, 0.85))):
            is_long, folds, shift = self._by_person(torch.rand, 3).split(1, dim=1)
            kept, shade, vividness = self._by_group(torch.rand, 3).split(1, dim=1)
            limbs = person * ((self._y > start) & (self._y < end)) * (is_long < 0.5)
            mask = (2 * part.maximum(limbs) - 0.5).clamp(0, 1) * (dyed & (kept > 0.25))
            mean = (images * mask).sum((2, 3), True) / (mask.sum((2, 3), True) + 1)
            tint = 0.12 * self._by_person(torch.randn, 3) + 0.6 * (shift - 0.5)
            hue = torch.exp(0.55 * vividness * self._by_group(torch.randn, 3) + tint)
            pattern = ((images + 0.15) / (mean + 0.15)) ** (0.4 + 0.7 * folds)
            dye = (0.08 + 0.75 * shade**1.5) * hue
            images = torch.lerp(images, (dye * pattern).clamp(0, 1), mask)
        return images

    def _moved(self, images: Tensor, person: Tensor) -> Tensor:
        scenery = self._backgrounds[torch.randint(len(self._backgrounds), (self._size,))] / 255
        scenery = self._reordered(scenery, torch.randint(len(self._orders), (self._size,)))
        behind = 1 - (2.2 * functional.avg_pool2d(person, 3, 1, 1)).clamp(0, 1)
        is_moved = self._uniform() < self.variety.moved
        return torch.lerp(images, scenery * self._uniform(0.5, 1.2), behind * is_moved)

    def _framed(self, images: Tensor) -> Tensor:
        zoom, tilt, warp = self._uniform(0.87, 1.13), 0.04 * self._normal(), self.variety.warp
        x = self._x * zoom * self._uniform(0.72, 1.14) + 2 * tilt * self._y
        x = (x + self._uniform(-0.17, 0.17)) * self._normal().sign()
        y = self._y * zoom - tilt * self._x / 2 + self._uniform(-0.09, 0.09)
        x, y = x + warp * self._smooth_noise(6, 3), y + 0.35 * warp * self._smooth_noise(6, 3)
        places = torch.stack([x[:, 0], y[:, 0]], dim=3)
        return functional.grid_sample(images, places, padding_mode="border", align_corners=False)

    def _lit(self, images: Tensor) -> Tensor:
        strength = self.variety.light * (self._uniform() < 0.8)
        gain = 0.18 * self._normal() + 0.05 * self._normal(3) + 0.08 * self._smooth_noise(3, 2)
        gamma, haze = torch.exp(0.2 * strength * self._normal()), self._uniform(-0.05, 0.12)
        images = images.clamp(1e-3, 1) ** gamma * torch.exp(strength * gain)
        images = (images + haze * strength * (1 - images)).clamp(0, 1)
        return torch.lerp(self._grey(images), images, torch.exp(0.25 * strength * self._normal()))

    def _degraded(self, images: Tensor) -> Tensor:
        """The flaws of distance and of night: few pixels, little light and colour, and noise."""
        share = self.variety.degraded
        for size in ((56, 28), (30, 15)):
            small = functional.adaptive_avg_pool2d(images, size)
            blurred = functional.interpolate(small, SIZE, mode="bilinear")
            images = torch.where(self._uniform() < share / 2, blurred, images)
        night = self._uniform(0.4, 0.9) * (self._uniform() < share / 3)
        images = torch.lerp(images, self._grey(images) * self._uniform(0.3, 0.9), night)
        noise = self._uniform(0, 0.04) * (self._uniform() < share)
        return images + noise * torch.randn_like(images)

    def _erased(self, images: Tensor) -> Tensor:
        rows = (self._y - self._uniform(-0.8, 0.8)).abs() < self._uniform(0.1, 0.4)
        columns = (self._x - self._uniform(-0.7, 0.7)).abs() < self._uniform(0.2, 0.7)
        covered = rows & columns & (self._uniform() < self.variety.erased)
        return torch.where(covered, self._uniform(0.23, 0.76, channels=3), images)
