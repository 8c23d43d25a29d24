"""Drawn figures that stand in for people, for tests and for the demo.

A person fixes the clothes and the build, a camera the light and the background, and a shot the
pose, the framing and the noise. Wardrobes are small and the cameras' colour casts strong, so colour
alone confuses people across cameras, and a model has something to learn.
"""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from reidserve.arrays import Doubles, Pixels
from reidserve.imaging.geometry import HEIGHT, WIDTH

_Colour = tuple[int, ...]

_CLOTHES = np.array(
    [
        (170, 60, 55),
        (60, 80, 150),
        (70, 125, 80),
        (190, 170, 90),
        (55, 55, 60),
        (130, 130, 135),
        (205, 200, 195),
        (120, 85, 60),
    ]
)
_SKIN = np.array([(225, 185, 155), (185, 135, 100), (120, 85, 60)])
_HAIR = np.array([(35, 30, 28), (95, 65, 40), (180, 155, 100)])
_PATTERNS = ("plain", "hoops", "pinstripes", "jacket", "badge")

_PERSON, _CAMERA, _SHOT = range(3)
"""Seed prefixes that keep the three random streams apart."""


@dataclass(frozen=True)
class _Figure:
    skin: _Colour
    hair: _Colour
    top: _Colour
    trim: _Colour
    trousers: _Colour
    shoes: _Colour
    bag: _Colour | None
    pattern: str
    short_sleeves: bool
    half_width: float
    waist: float


def draw_person(person: int, camera: int, shot: int = 0) -> Pixels:
    """Draw a 128×48 RGB crop. The same three numbers, none negative, give the same crop."""
    rng = np.random.default_rng([_SHOT, person, camera, shot])
    canvas = _background(camera, rng)
    _draw_figure(ImageDraw.Draw(canvas), _figure(person), rng)
    framed = canvas.rotate(
        rng.uniform(-3, 3),
        Image.Resampling.BILINEAR,
        translate=(rng.uniform(-4, 4), rng.uniform(-4, 4)),  # type: ignore[arg-type]
        fillcolor=canvas.getpixel((0, 0)),
    )
    return _expose(np.asarray(framed, np.float64) / 255, camera, rng)


def png_bytes(crop: Pixels) -> bytes:
    """A crop as the content of a PNG file."""
    file = io.BytesIO()
    Image.fromarray(crop).save(file, "PNG")
    return file.getvalue()


def _shade_of(palette: Doubles, rng: np.random.Generator) -> _Colour:
    return tuple(int(value) for value in rng.choice(palette) + rng.uniform(-18, 18, 3))


def _figure(person: int) -> _Figure:
    rng = np.random.default_rng([_PERSON, person])
    return _Figure(
        skin=_shade_of(_SKIN, rng),
        hair=_shade_of(_HAIR, rng),
        top=_shade_of(_CLOTHES, rng),
        trim=_shade_of(_CLOTHES, rng),
        trousers=_shade_of(_CLOTHES, rng),
        shoes=_shade_of(_CLOTHES, rng),
        bag=_shade_of(_CLOTHES, rng) if rng.random() < 0.3 else None,
        pattern=_PATTERNS[rng.integers(len(_PATTERNS))],
        short_sleeves=rng.random() < 0.4,
        half_width=rng.uniform(8, 12),
        waist=rng.uniform(60, 72),
    )


def _background(camera: int, rng: np.random.Generator) -> Image.Image:
    """The camera's wall and floor, with whatever happens to stand behind the person."""
    scene = np.random.default_rng([_CAMERA, camera, 0])
    canvas = Image.new("RGB", (WIDTH, HEIGHT), _shade_of(_CLOTHES, scene))
    pen = ImageDraw.Draw(canvas)
    pen.rectangle((0, rng.uniform(50, 100), WIDTH, HEIGHT), _shade_of(_CLOTHES, scene))
    for _ in range(4):
        left, top = rng.uniform(-10, WIDTH), rng.uniform(0, HEIGHT)
        box = (left, top, left + rng.uniform(6, 24), top + rng.uniform(8, 45))
        pen.rectangle(box, _shade_of(_CLOTHES, rng))
    return canvas


def _draw_figure(pen: ImageDraw.ImageDraw, figure: _Figure, rng: np.random.Generator) -> None:
    middle, shoulders, ankles = WIDTH / 2, 23, 118
    half_width = figure.half_width * rng.uniform(0.8, 1.1)
    left, right = middle - half_width, middle + half_width

    for side in (-1, 1):
        hip = middle + side * half_width / 2
        foot = hip + side * rng.uniform(-3, 8)
        pen.line((hip, figure.waist, foot, ankles), figure.trousers, round(half_width))
        pen.ellipse((foot - 5, ankles - 2, foot + 5, ankles + 5), figure.shoes)

        shoulder = middle + side * (half_width + 1)
        hand = shoulder + side * rng.uniform(-2, 7)
        pen.line((shoulder, shoulders + 2, hand, 66), figure.skin, 4)
        sleeve = 0.4 if figure.short_sleeves else 0.9
        cuff = (shoulder + sleeve * (hand - shoulder), shoulders + sleeve * (66 - shoulders))
        pen.line((shoulder, shoulders + 2, *cuff), figure.top, 5)

    pen.rounded_rectangle((left, shoulders, right, figure.waist), 3, figure.top)
    match figure.pattern:
        case "hoops":
            for row in np.arange(shoulders + 5, figure.waist - 2, 8):
                pen.line((left, row, right, row), figure.trim, 3)
        case "pinstripes":
            for column in np.arange(left + 2, right, 5):
                pen.line((column, shoulders, column, figure.waist), figure.trim, 2)
        case "jacket":
            pen.rectangle((middle - 3, shoulders, middle + 3, figure.waist), figure.trim)
        case "badge":
            pen.ellipse((middle - 5, 33, middle + 5, 45), figure.trim)

    pen.ellipse((middle - 7, 4, middle + 7, 20), figure.hair)
    face = middle + rng.uniform(-2, 2)
    pen.ellipse((face - 5, 9, face + 5, shoulders), figure.skin)
    if figure.bag:
        carried = rng.choice([left, right])
        pen.rounded_rectangle((carried - 5, 55, carried + 5, 74), 2, figure.bag)


def _expose(scene: Doubles, camera: int, rng: np.random.Generator) -> Pixels:
    """What the camera's sensor makes of a scene whose values run from 0 to 1."""
    sensor = np.random.default_rng([_CAMERA, camera, 1])
    crosstalk = 0.75 * np.eye(3) + 0.25 * sensor.dirichlet(np.ones(3), 3)
    gain = sensor.uniform(0.7, 1.25, 3) * sensor.uniform(0.75, 1.15) * rng.uniform(0.9, 1.1)
    signal = (gain * (scene @ crosstalk.T)) ** sensor.uniform(0.75, 1.3)
    noisy = 255 * signal + rng.normal(0, 5, signal.shape)
    return np.asarray(noisy.round().clip(0, 255), np.uint8)
