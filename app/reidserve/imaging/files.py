"""Opening an image file within limits, and naming the cause where that fails."""

import io
import math
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import pi_heif
import puremagic
from PIL import ExifTags, Image, ImageFile, JpegImagePlugin, UnidentifiedImageError

from reidserve.errors import BadImageError, ReidError

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

# glibc keeps freed blocks of up to 32 MB for the thread that had them, so with Pillow's usual 16 MB
# every thread would go on holding its largest picture.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "HEIF")
"""Pillow knows many more, some of which run outside programs on the file."""

_JPEG_START = b"\xff\xd8\xff"
_JPEG_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]")
_MOST_SCANS = 100
"""Encoders write about ten. Each takes a pass over the picture, and can be a few bytes long."""

_EXIF_ITEM = re.compile(rb"(infe\x02.{7}|infe\x03.{9})Exif", re.DOTALL)
"""AVIF and HEIF keep their rotation outside EXIF. So it is hidden, as odd tags make Pillow fail."""

_DECODING_SLOTS = ((9_000_000, threading.Semaphore(1)), (500_000, threading.Semaphore(3)))
"""How many pictures of over so many pixels a process decodes at once. A crop never waits for a
video frame, nor a frame of up to 4K for a larger photo."""

NO_MEMORY = re.compile("out of memory|insufficient memory|failed to allocate|bad_alloc", re.I)
"""How the codecs report what Python would raise as a `MemoryError`."""

_CUT_OFF = re.compile("truncated|premature end|end of file|instead of RST|bad Huffman", re.I)


class ImageTooLargeError(BadImageError):
    """An image past the limit on pixels or bytes."""


class OutOfMemoryError(ReidError):
    """Decoding ran out of memory. The file is not at fault, and may decode later."""


class _Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Skip the resolution, which is unused. An odd tag makes Pillow refuse the file."""


@contextmanager
def opened(data: bytes, max_pixels: int) -> Iterator[ImageFile.ImageFile]:
    """Read a file's header, and turn whatever goes wrong while it is open into a clear error."""
    if not data:
        raise BadImageError("The file is empty. Send the image's bytes.")
    try:
        file = io.BytesIO(_EXIF_ITEM.sub(rb"\1skip", data) if data[4:8] == b"ftyp" else data)
        image = _Jpeg(file) if data.startswith(_JPEG_START) else Image.open(file, formats=FORMATS)
        with image:
            _check_pixels(image, max_pixels)
            _check_effort(image, data, max_pixels)
            yield image
    except ReidError:
        raise
    except Exception as error:  # On damaged input, Pillow's parsers raise nearly any type.
        raise _explained(error, data) from error


def decoding_slot(pixels: int) -> AbstractContextManager[object]:
    """A semaphore to hold while decoding this many pixels, which bounds the process's memory."""
    return next((slots for least, slots in _DECODING_SLOTS if pixels > least), nullcontext())


def is_cut_off(error: Exception) -> bool:
    return bool(_CUT_OFF.search(str(error)))


def _explained(error: Exception, data: bytes) -> ReidError:
    if isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
        return OutOfMemoryError(
            "There was not enough memory to decode the image. Try again, scale it down, or give "
            "the server more memory."
        )
    if isinstance(error, Image.DecompressionBombError):
        return ImageTooLargeError("The image has too many pixels to decode. Crop it to the person.")
    if isinstance(error, UnidentifiedImageError):
        return BadImageError(_unsupported(data))
    if is_cut_off(error):
        return BadImageError(
            f"The image is cut off or damaged ({str(error).strip()}). Send the whole file again."
        )
    return BadImageError(
        f"The image cannot be decoded ({str(error).strip() or type(error).__name__}). If other "
        "programs show it, it is of an unsupported kind: save it as an ordinary JPEG or PNG."
    )


def _unsupported(data: bytes) -> str:
    kinds = []
    with suppress(puremagic.PureError):
        kinds = puremagic.magic_string(data)
    for kind in kinds:
        family, _, subtype = kind.mime_type.partition("/")
        if family == "video":
            return f"The file is a video ({kind.name}), not an image. Send frames from it."
        if kind.extension[1:].upper() in (*FORMATS, "TIF", "HEIC"):
            return (
                f"The file is an unsupported kind of {kind.extension[1:].upper()}, or its header "
                "is incomplete. Save it as an ordinary JPEG or PNG."
            )
        if family == "image" or subtype == "pdf":
            return f"The file's format ({kind.name}) is not supported. Save it as JPEG or PNG."
    return f"The file is not an image in a supported format. Send one of {', '.join(FORMATS)}."


def _check_pixels(image: Image.Image, max_pixels: int) -> None:
    if image.height * image.width > max_pixels:
        raise ImageTooLargeError(
            f"The image is {image.height}×{image.width} pixels, over the limit of {max_pixels:,}. "
            "Crop it to the person, or scale it down."
        )


def _check_effort(image: Image.Image, data: bytes, max_pixels: int) -> None:
    """Refuse a file that costs far more to decode than its pixels suggest."""
    if image.format == "JPEG" and len(_JPEG_SCAN.findall(data)) > _MOST_SCANS:
        raise BadImageError(f"The JPEG has over {_MOST_SCANS} scans. Save it afresh.")
    if image.format == "TIFF":
        sides = (ExifTags.Base.TileWidth, ExifTags.Base.TileLength)
        if math.prod(int(image.getexif().get(side, 1)) for side in sides) > max_pixels:
            raise ImageTooLargeError(
                f"The TIFF's tiles are over the limit of {max_pixels:,} pixels. Save it afresh."
            )
