"""128×48 views of one person, and of everything else, from street photos and drawings."""

from collections.abc import Sequence

import cv2
import numpy as np

import ccp
from reidserve.arrays import Pixels
from reidserve.datasets.synthetic import draw_person
from reidserve.imaging.augmentation import recolour
from reidserve.imaging.geometry import HEIGHT, WIDTH, resize

_FIRST_DRAWN = 10_000
"""Tests and benchmarks draw people and cameras with lower numbers."""


class Scenes:
    """A seeded stream of views. Both classes share their backgrounds, pasting and flaws."""

    def __init__(self, photos: Sequence[ccp.Photo], rng: np.random.Generator) -> None:
        self.photos = [photo for photo in photos if photo.body[3]]  # Not all label a body.
        self.rng = rng
        whole = np.ones((HEIGHT, WIDTH), np.uint8)
        self.drawn = [
            ccp.Photo(draw_person(number, number), whole, (8, 4, 32, 119))
            for number in range(_FIRST_DRAWN, _FIRST_DRAWN + len(photos) // 2)
        ]

    def one_person(self) -> Pixels:
        """Boxed tightly or loosely, perhaps cut off below, hidden in part or beside a passer-by."""
        rng = self.rng
        loose = rng.random() < 0.25
        height = rng.uniform(0.58, 0.9) if loose else rng.uniform(0.82, 1.08)
        aspect = rng.uniform(0.35, 0.8) if loose else rng.uniform(0.22, 0.48)
        x, y = 0.5 + rng.normal(0, (0.07, 0.025))
        if not loose and rng.random() < 0.1:
            height = rng.uniform(1.05, 1.4)
            y = height / 2 + rng.uniform(-0.02, 0.05)
        view = None if rng.random() < 0.3 else self._background()
        if view is not None and rng.random() < 0.25:
            side = x + rng.choice([-1, 1]) * rng.uniform(0.35, 0.65)
            view = self._place(view, side, rng.uniform(0, 0.5), rng.uniform(0.5, 1), aspect)
        view = self._place(view, x, y, height, aspect)
        if rng.random() < 0.2:
            view = np.where(ccp.occluder(rng)[..., None], self._background(), view)
        return self._film(view)

    def anything_else(self) -> Pixels:
        kinds = (self._background, self._whole_frame, self._group, self._upside_down)
        return self._film(kinds[self.rng.choice(4, p=(0.52, 0.22, 0.18, 0.08))]())

    def _whole_frame(self) -> Pixels:
        rng, view = self.rng, self._background()
        aspect = rng.uniform(0.5, 1.3)
        for _ in range(rng.integers(1, 6)):
            x, y = rng.uniform(0.05, 0.95, 2)
            view = self._place(view, x, y, rng.uniform(0.12, 0.42), aspect)
        return view

    def _group(self) -> Pixels:
        rng, count = self.rng, self.rng.choice([2, 2, 2, 3, 4])
        aspect = count * rng.uniform(0.24, 0.42)
        if rng.random() < 0.4:
            apart = [self._place(None, 0.5, 0.5, 0.95, aspect / count) for _ in range(count)]
            return resize(np.hstack(apart))
        view = self._background()
        for place in rng.permutation(count):
            x, y = np.array([(place + 0.5) / count, 0.5]) + rng.normal(0, 0.025, 2)
            view = self._place(view, x, y, rng.uniform(0.78, 1.02), aspect)
        return view

    def _upside_down(self) -> Pixels:
        """Something upright and as sharp as a person, which is the nearest thing to an object."""
        behind = self._background() if self.rng.random() < 0.7 else None
        return self._place(behind, 0.5, 0.5, self.rng.uniform(0.5, 1), 0.4)[::-1].copy()

    def _place(
        self, view: Pixels | None, x: float, y: float, height: float, aspect: float
    ) -> Pixels:
        """Paste a person into a view, or without one show them in their own photo.

        Their centre and height are shares of the view, whose width was `aspect` times its height.
        """
        rng = self.rng
        source = self.drawn if rng.random() < 0.15 else self.photos
        photo = source[rng.integers(len(source))]
        left, top, body_width, body_height = photo.body
        scale = height / body_height * np.array([WIDTH / aspect * rng.choice([-1, 1]), HEIGHT])
        linear = scale[:, None] * np.array([[1, rng.normal(0, 0.04)], [rng.normal(0, 0.08), 1]])
        centre = linear @ (left + body_width / 2, top + body_height / 2)
        matrix = np.column_stack([linear, (x * WIDTH, y * HEIGHT) - centre])
        size = (WIDTH, HEIGHT)
        person = cv2.warpAffine(photo.pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        if view is None:
            return np.asarray(person)
        mask = cv2.warpAffine((photo.parts > 0).astype(np.float32), matrix, size)
        lit = cv2.convertScaleAbs(person, alpha=rng.uniform(0.35, 1.1))
        return np.asarray(cv2.blendLinear(lit, view, mask, 1 - mask))

    def _background(self) -> Pixels:
        rng = self.rng
        kinds = (lambda: ccp.scenery(self.photos, rng), self._patch, self._clouds)
        view = kinds[rng.choice(3, p=(0.5, 0.25, 0.25))]()
        if rng.random() < 0.15:  # Ground that is not the wall above it.
            horizon = rng.integers(HEIGHT // 5, HEIGHT * 4 // 5)
            view[horizon:] = self._patch()[horizon:]
        if rng.random() < 0.4:
            for _ in range(rng.integers(1, 12)):
                self._draw_shape(view)
        return view

    def _patch(self) -> Pixels:
        """A part of a photo, on its side or too small to hold much of its person."""
        rng = self.rng
        pixels = self.photos[rng.integers(len(self.photos))].pixels
        turns = rng.integers(4)
        pixels = np.rot90(pixels, turns)
        shares = rng.uniform(0.12, 0.9 if turns % 2 else 0.3, 2)
        height, width = (shares * pixels.shape[:2]).astype(int)
        top, left = rng.integers((pixels.shape[0] - height, pixels.shape[1] - width))
        return resize(pixels[top : top + height, left : left + width].copy())

    def _clouds(self) -> Pixels:
        """Noise of any grain and strength, from a plain wall to static."""
        rng = self.rng
        rows, columns = (np.array([HEIGHT, WIDTH]) ** rng.uniform(0.1, 1.1, 2)).astype(int)
        noise = rng.standard_normal((rows, columns, rng.choice([1, 1, 3])), np.float32)
        colour = rng.uniform(60, 190) + rng.normal(0, 20, 3)
        return resize((colour + noise * 80 ** rng.random()).clip(0, 255).astype(np.uint8))

    def _draw_shape(self, view: Pixels) -> None:
        """A box, a ball, a pole or a kerb."""
        rng = self.rng
        colour = (rng.uniform(10, 240) + rng.normal(0, 25, 3)).tolist()
        x, y, other_x, other_y = (rng.uniform(-0.1, 1.1, 4) * (2 * (WIDTH, HEIGHT))).astype(int)
        match rng.integers(4):
            case 0:
                cv2.rectangle(view, (x, y), (other_x, other_y), colour, rng.choice([-1, -1, 2]))
            case 1:
                cv2.ellipse(
                    view, (x, y), (abs(other_x) // 2, abs(other_y) // 3), 0, 0, 360, colour, -1
                )
            case 2:
                cv2.line(view, (x, y), (x, other_y), colour, rng.integers(1, 10))
            case _:
                cv2.line(view, (-x, y), (WIDTH + x, other_y), colour, rng.integers(1, 6))

    def _film(self, view: Pixels) -> Pixels:
        """As a camera might record it, at times a very poor one."""
        rng = self.rng
        view = recolour(view, rng)
        if rng.random() < 0.2:
            view = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        if rng.random() < 0.12:
            view = cv2.convertScaleAbs(view, alpha=np.exp(rng.uniform(-1.3, 1)))
        if rng.random() < 0.15:
            view = cv2.GaussianBlur(view, (0, 0), rng.uniform(0.8, 4))
        elif rng.random() < 0.18:
            rows = rng.integers(14, 44)
            view = resize(resize(view, rows, round(rows * rng.uniform(0.35, 0.5))))
        if rng.random() < 0.12:
            noise = rng.standard_normal(view.shape, np.float32) * rng.uniform(4, 28)
            view = (view + noise).clip(0, 255).astype(np.uint8)
        return ccp.degrade([view], rng)[0] if rng.random() < 0.5 else np.asarray(view)
