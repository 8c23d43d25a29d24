"""The one path from a file's bytes to RGB, for uploads, probes and training alike."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from reidserve.arrays import Pixels
from reidserve.errors import BadImageError
from reidserve.imaging.boxes import Box

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
"""Pillow knows many more, some of which run outside programs on the file."""

MAX_PIXELS = 50_000_000
MIN_HEIGHT, MIN_WIDTH = 16, 8

_KEPT_SIDE = 512
"""No cue sees more detail than this, so a side of twice the length or more is shrunk."""

_BACKDROP = (128, 128, 128)
"""What shows through transparent pixels: a colour that favours no hue."""

_DEEP_MODES = ("I", "I;16", "I;16B", "I;16L", "F")

_JPEG_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]")
_MOST_SCANS = 100
"""Encoders write about ten. Each takes a pass over the picture, and can be a few bytes long."""

_THUMBNAIL = (256, 256)


class ImageTooLargeError(BadImageError):
    """An image past the limit on pixels or bytes."""


def decode(data: bytes, max_pixels: int = MAX_PIXELS) -> Pixels:
    """Decode an image file into an upright RGB crop, (height, width, 3).

    The format is read from the content, and the size is checked from the header, before any pixel
    is decoded. Neither side of the result reaches 1,024 pixels: each is shrunk by itself, since
    every cue stretches the crop to a shape of its own.
    """
    with _opened(data, max_pixels) as image:
        image.draft(None, (_KEPT_SIDE, _KEPT_SIDE))  # JPEG can shrink as it decodes.
        ImageOps.exif_transpose(image, in_place=True)
        _check_sides(image)
        return np.array(_shrink(_to_rgb(image)))


class Frame:
    """A camera's whole picture, upright and not shrunk, from which people are cut."""

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS) -> None:
        with _opened(data, max_pixels) as image:
            self._image = ImageOps.exif_transpose(image)

    def crop(self, box: Box) -> bytes:
        """The part of the box that lies in the frame, as a PNG file that holds nothing else."""
        width, height = self._image.size
        left, top, right, bottom = box.edges(width, height)
        if bottom - top < MIN_HEIGHT or right - left < MIN_WIDTH:
            raise BadImageError(
                f"The box {box} covers less than {MIN_HEIGHT} pixels in height or "
                f"{MIN_WIDTH} in width of a frame {width} wide and {height} high. "
                f"It is read as box_format {box.format}, in the upright frame."
            )
        return _encoded(_to_rgb(self._image.crop((left, top, right, bottom))), "PNG")


def thumbnail(data: bytes, max_pixels: int = MAX_PIXELS) -> bytes:
    """A small upright JPEG file, which a browser can show whatever the original's format."""
    with _opened(data, max_pixels) as image:
        image.draft(None, _THUMBNAIL)
        ImageOps.exif_transpose(image, in_place=True)
        scale = min(1, max(_THUMBNAIL) / max(image.size))
        size = (math.ceil(image.width * scale), math.ceil(image.height * scale))
        return _encoded(_to_rgb(image).resize(size), "JPEG", quality=90)


def _encoded(image: Image.Image, file_format: str, **options: Any) -> bytes:
    image.info = {}  # Pillow would copy a frame's comments and colour profile.
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def media_type(data: bytes, max_pixels: int = MAX_PIXELS) -> str:
    """An image file's media type. This reads and checks the header only, so it costs little."""
    with _opened(data, max_pixels) as image:
        # Many cameras write JPEG files with a preview appended, which Pillow calls MPO.
        return Image.MIME["JPEG" if image.format == "MPO" else str(image.format)]


@contextmanager
def _opened(data: bytes, max_pixels: int) -> Iterator[Image.Image]:
    """Open a file, and turn whatever goes wrong while it is open into a `BadImageError`."""
    if not data:
        raise BadImageError("The file is empty. Send the image's bytes.")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            _check_pixels(image, max_pixels)
            _check_effort(image, data, max_pixels)
            yield image
    except BadImageError:
        raise
    except UnidentifiedImageError:
        raise BadImageError(
            f"The file is not an image in a supported format. Send one of {', '.join(FORMATS)}."
        ) from None
    except Image.DecompressionBombError:
        raise ImageTooLargeError(
            "The image has too many pixels to decode. Crop it to the person."
        ) from None
    except Exception as error:  # On damaged input, Pillow's parsers raise nearly any type.
        raise BadImageError(
            f"The image is cut off or damaged ({error}). Send the whole file again."
        ) from error


def _check_pixels(image: Image.Image, max_pixels: int) -> None:
    if image.height * image.width > max_pixels:
        raise ImageTooLargeError(
            f"The image is {image.height}×{image.width} pixels, over the limit of {max_pixels:,}. "
            "Crop it to the person, or scale it down."
        )


def _check_effort(image: Image.Image, data: bytes, max_pixels: int) -> None:
    """Refuse a file that costs far more to decode than its pixels suggest."""
    if image.format in ("JPEG", "MPO") and len(_JPEG_SCAN.findall(data)) > _MOST_SCANS:
        raise BadImageError(f"The JPEG has over {_MOST_SCANS} scans. Save it afresh.")
    if image.format == "TIFF":
        sides = (ExifTags.Base.TileWidth, ExifTags.Base.TileLength)
        if math.prod(int(image.getexif().get(side, 1)) for side in sides) > max_pixels:
            raise ImageTooLargeError(
                f"The TIFF's tiles are over the limit of {max_pixels:,} pixels. Save it afresh."
            )


def _check_sides(image: Image.Image) -> None:
    if image.height < MIN_HEIGHT or image.width < MIN_WIDTH:
        raise BadImageError(
            f"The image is too small: {image.height} pixels high and {image.width} wide. "
            f"A crop must be at least {MIN_HEIGHT} high and {MIN_WIDTH} wide."
        )


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode in _DEEP_MODES:
        return _to_eight_bits(image).convert("RGB")
    if not image.has_transparency_data:
        return image.convert("RGB")
    layer = image.convert("RGBA")
    flat = Image.new("RGB", image.size, _BACKDROP)
    flat.paste(layer, mask=layer)
    return flat


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion would clip to white.

    Sensors put 10 to 14 bits in a 16-bit file and floats run to 1, so white is taken to be the
    first usual full scale that holds the brightest pixel.
    """
    grey = np.nan_to_num(np.asarray(_shrink(image.convert("F"))), posinf=0, neginf=0)
    brightest = float(grey.max())
    scales = (2**bits - 1 for bits in (1, 8, 10, 12, 14, 16))
    white = next((scale for scale in scales if brightest <= scale), brightest)
    return Image.fromarray((grey.clip(0) / white * 255).round().astype(np.uint8))


def _shrink(image: Image.Image) -> Image.Image:
    return image.reduce((max(1, image.width // _KEPT_SIDE), max(1, image.height // _KEPT_SIDE)))
