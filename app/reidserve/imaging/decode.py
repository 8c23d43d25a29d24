"""Decoding a file's bytes to RGB, for uploads, probes and training alike."""

import io
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
import simplejpeg  # type: ignore[import-untyped]
from PIL import ExifTags, Image, ImageFile

from reidserve.arrays import Pixels
from reidserve.errors import BadImageError
from reidserve.imaging.boxes import Box
from reidserve.imaging.files import NO_MEMORY, decoding_slot, is_cut_off, opened
from reidserve.imaging.srgb import to_eight_bits, to_srgb

MAX_PIXELS = 50_000_000
MIN_HEIGHT, MIN_WIDTH = 16, 8

KEPT_SIDE = 512
"""No cue sees more detail than this, so a side of twice the length or more is shrunk."""

_OVERVIEW_SIDE = 1024
_THUMBNAIL_SIDE = 256
_DEEP_MODES = ("I", "I;16", "I;16B", "I;16L", "F")
_JPEG_END = b"\xff\xd9"
_JPEG_LAYOUTS = {"L": ("GRAY", "L"), "RGB": ("RGBX", "RGBX"), "CMYK": ("CMYK", "CMYK;I")}
"""By Pillow's mode, simplejpeg's and Pillow's names for the samples. Adobe inverts the inks."""

_UPRIGHTING: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. Pillow's `exif_transpose` also rewrites the tags, and fails on odd ones."""


def decode(data: bytes, max_pixels: int = MAX_PIXELS, *, partial: bool = False) -> Pixels:
    """Decode an image file into an upright sRGB crop, (height, width, 3).

    The format is read from the content, and the size is checked from the header, before any pixel
    is decoded. Neither side of the result reaches 1,024 pixels: each is shrunk by itself, since
    every cue stretches the crop to a shape of its own. With `partial`, a JPEG that lacks some of
    its data is filled up with grey rather than refused.
    """
    with _decoded(data, max_pixels, KEPT_SIDE, partial) as picture:
        width, height = picture.size
        if height < MIN_HEIGHT or width < MIN_WIDTH:
            raise BadImageError(
                f"The image is too small: {height} pixels high and {width} wide. "
                f"A crop must be at least {MIN_HEIGHT} high and {MIN_WIDTH} wide."
            )
        return np.array(_shrink(picture.rgb()))


class Frame:
    """A camera's whole picture, upright and not shrunk, from which people are cut."""

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS) -> None:
        with _decoded(data, max_pixels) as picture:
            self._picture = picture

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._picture.size

    def overview(self) -> Pixels:
        """All of it in sRGB, (height, width, 3). A large frame is shrunk by a whole factor."""
        with decoding_slot(math.prod(self.size)):
            image = self._picture.rgb()
            return np.asarray(image.reduce(max(1, max(image.size) // _OVERVIEW_SIDE)))

    def crop(self, box: Box) -> bytes:
        """The part of the box that lies in the frame, as a PNG file that holds nothing else."""
        width, height = self._picture.size
        left, top, right, bottom = edges = box.edges(width, height)
        if bottom - top < MIN_HEIGHT or right - left < MIN_WIDTH:
            raise BadImageError(
                f"The box {box} covers less than {MIN_HEIGHT} pixels in height or "
                f"{MIN_WIDTH} in width of a frame {width} wide and {height} high. "
                f"It is read as box_format {box.format}, in the upright frame."
            )
        with decoding_slot((right - left) * (bottom - top)):
            return _encoded(self._picture.crop(edges).rgb(), "PNG")


def thumbnail(data: bytes, max_pixels: int = MAX_PIXELS) -> bytes:
    """A small upright JPEG file, which a browser can show whatever the original's format."""
    with _decoded(data, max_pixels, _THUMBNAIL_SIDE, partial=True) as picture:
        width, height = picture.size
        scale = min(1, _THUMBNAIL_SIDE / max(width, height))
        size = (math.ceil(width * scale), math.ceil(height * scale))
        return _encoded(picture.rgb().resize(size), "JPEG", quality=90)


def media_type(data: bytes, max_pixels: int = MAX_PIXELS) -> str:
    """An image file's media type. This reads and checks the header only, so it costs little."""
    with opened(data, max_pixels) as image:
        return Image.MIME[str(image.format)]


def upright_size(data: bytes) -> tuple[int, int]:
    """The width and height of a file that has passed the limits."""
    with opened(data, sys.maxsize) as image:
        sideways = _turn(image) in [_UPRIGHTING[orientation] for orientation in range(5, 9)]
        return (image.height, image.width) if sideways else image.size


@dataclass(frozen=True)
class _Picture:
    """A file's upright samples, at their own depth and in their own colour space."""

    planes: list[Image.Image]
    """One 8-bit image, or a deep one for each channel, since Pillow has no deep colour."""
    profile: object

    @property
    def size(self) -> tuple[int, int]:
        return self.planes[0].size

    def crop(self, edges: tuple[int, int, int, int]) -> Self:
        return replace(self, planes=[plane.crop(edges) for plane in self.planes])

    def rgb(self) -> Image.Image:
        image = self.planes[0]
        if image.mode in _DEEP_MODES:
            some = [plane.resize((64, 64), Image.Resampling.NEAREST) for plane in self.planes]
            widened = image.mode != "F" and not (np.array(some) % 257).any()
            shrunk = [np.asarray(_shrink(plane.convert("F"))) for plane in self.planes]
            image = to_eight_bits(shrunk, widened)
        return to_srgb(image, self.profile)


@contextmanager
def _decoded(
    data: bytes, max_pixels: int, least_side: int | None = None, partial: bool = False
) -> Iterator[_Picture]:
    with opened(data, max_pixels) as image, decoding_slot(image.width * image.height):
        if least_side:
            image.draft(None, (least_side, least_side))  # JPEG can shrink as it decodes.
        planes = _whole_jpeg(image, data, partial) or _deep_colour(image, data) or _loaded(image)
        if (turn := _turn(image)) is not None:
            planes = [plane.transpose(turn) for plane in planes]
        yield _Picture(planes, image.info.get("icc_profile"))


def _turn(image: Image.Image) -> Image.Transpose | None:
    # Damaged EXIF raises nearly any type. A TIFF is turned as it is decoded.
    with suppress(Exception):
        if image.format != "TIFF":
            return _UPRIGHTING.get(image.getexif().get(ExifTags.Base.Orientation))
    return None


def _whole_jpeg(image: Image.Image, data: bytes, partial: bool) -> list[Image.Image] | None:
    """Decode a flawless JPEG, and refuse one that lacks data, which Pillow would not report.

    Some cameras leave out the end marker, and that loses nothing. Other flaws are left to Pillow.
    """
    if image.format != "JPEG":
        return None
    colours, raw_mode = _JPEG_LAYOUTS[image.mode]
    try:
        samples = simplejpeg.decode_jpeg(
            data if data.endswith(_JPEG_END) else data + _JPEG_END,
            colours,
            min_height=image.height,
            min_width=image.width,
        )
    except ValueError as error:
        if NO_MEMORY.search(str(error)) or (is_cut_off(error) and not partial):
            raise
        return None
    return [Image.frombuffer(image.mode, samples.shape[1::-1], samples, "raw", raw_mode, 0, 1)]


def _deep_colour(image: ImageFile.ImageFile, data: bytes) -> list[Image.Image] | None:
    """Decode 16-bit colour, of which Pillow would keep only the high bytes."""
    if image.mode not in ("RGB", "RGBA") or not _has_sixteen_bits(image):
        return None
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None or samples.ndim != 3 or samples.dtype != np.uint16:
        return None
    channels = [2, 1, 0, 3][: samples.shape[2] if image.has_transparency_data else 3]
    return [Image.fromarray(samples[..., channel]) for channel in channels]


def _has_sixteen_bits(image: ImageFile.ImageFile) -> bool:
    if image.format == "PPM":
        arguments = image.tile[0].args  # Unless white is 255, they end in its value.
        return isinstance(arguments, tuple) and arguments[-1] > 255
    if image.format == "TIFF" and image.getexif().get(ExifTags.Base.PlanarConfiguration) == 2:
        return False  # OpenCV scrambles channels that are stored one after another.
    return image.format in ("PNG", "TIFF") and ";16" in str(image.tile[0].args)


def _loaded(image: Image.Image) -> list[Image.Image]:
    image.load()
    if image.mode in _DEEP_MODES and "transparency" in image.info:
        opaque = np.asarray(image) != image.info["transparency"]
        return [image, Image.fromarray(opaque * np.uint16(65535))]
    return [image]


def _shrink(image: Image.Image) -> Image.Image:
    factors = max(1, image.width // KEPT_SIDE), max(1, image.height // KEPT_SIDE)
    return image if factors == (1, 1) else image.reduce(factors)


def _encoded(image: Image.Image, file_format: str, **options: Any) -> bytes:
    image.info = {}  # Pillow would copy a frame's comments and colour profile.
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()
