"""From a file's own samples, of any depth and colour space, to opaque 8-bit sRGB."""

import io
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from reidserve.arrays import Floats

_BACKDROP = (128, 128, 128)
"""What shows through transparent pixels: a colour that favours no hue."""

_NARROW = 1 / 4
"""Deep samples that span less than this share of their full scale are stretched."""

_OUTLYING_PERCENT = 0.5
"""At each end of the range, these may be a sensor's dead or hot pixels."""

_SRGB = ImageCms.createProfile("sRGB")
_PROBE_LEVELS = np.linspace(0, 255, 16).astype(np.uint8)
_PROBE_COLOURS = np.stack(np.meshgrid(*[_PROBE_LEVELS] * 3), axis=-1).reshape(1, -1, 3)


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """Apply an 8-bit picture's ICC profile, if it has one, and lay it on the backdrop."""
    # Editors that change a picture's colour space often leave the old one's profile in it.
    space = (
        image.mode if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
    )
    alpha = None
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        alpha = image.getchannel("A")
    transform = _transform(profile) if isinstance(profile, bytes) else None
    if transform and transform.input_mode == space:
        image = transform.apply(_converted(image, space))
    image = _converted(image, "RGB")
    # Screen grabbers and some BMP writers leave an unused alpha channel at zero.
    if alpha is None or alpha.getbbox() is None:
        return image
    flat = Image.new("RGB", image.size, _BACKDROP)
    flat.paste(image, mask=alpha)
    return flat


def to_eight_bits(planes: Sequence[Floats], widened: bool) -> Image.Image:
    """Scale deep grey or RGB, each perhaps followed by 16-bit alpha, by its visible samples.

    Where they were only `widened` from 8 bits to 16, that is undone.
    """
    samples = np.nan_to_num(np.dstack(planes), posinf=0, neginf=0)
    colour, alpha = np.split(samples, [1 if len(planes) < 3 else 3], axis=2)
    visible = colour[(alpha >= alpha.max(initial=0)).all(axis=2)]
    black, white = (0, 65535) if widened else _black_and_white(visible)
    levels = np.dstack([(colour - black) / (white - black) * 255, alpha / 257])
    levels = levels.clip(0, 255).round().astype(np.uint8)
    return Image.fromarray(levels[..., 0] if len(planes) == 1 else levels)


def _black_and_white(samples: Floats) -> tuple[float, float]:
    """The sample values to show as black and as white.

    Sensors put 10 to 14 bits in a 16-bit file and floats run to 1, so white is the first usual full
    scale that holds the brightest sample. A thermal camera's narrow range is stretched to fill it.
    """
    brightest = float(samples.max())
    scales = (2**bits - 1 for bits in (1, 8, 10, 12, 14, 16))
    white = next((scale for scale in scales if brightest <= scale), brightest)
    low, high = np.percentile(samples, [_OUTLYING_PERCENT, 100 - _OUTLYING_PERCENT])
    span = high - low
    if not span or (span >= _NARROW * white and low > -_NARROW * span):
        return 0, white
    inliers = samples[(samples >= low - span) & (samples <= high + span)]
    return float(inliers.min()), float(inliers.max())


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """The transform from an ICC profile to sRGB. None if it is unreadable, or nearly sRGB."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = {"GRAY": "L", "RGB": "RGB", "CMYK": "CMYK"}[source.profile.xcolor_space.strip()]
        transform = ImageCms.buildTransform(source, _SRGB, mode, "RGB")
    except (OSError, KeyError, ValueError, ImageCms.PyCMSError):
        return None
    probe = Image.fromarray(_PROBE_COLOURS).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 3 else None


def _converted(image: Image.Image, mode: str) -> Image.Image:
    """Convert to a mode, without the copy that Pillow makes when it is the same."""
    return image if image.mode == mode else image.convert(mode)
