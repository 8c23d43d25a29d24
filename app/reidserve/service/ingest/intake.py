"""Checking a received image file, and cutting a box out of it if one is given."""

import sys
from dataclasses import dataclass

from reidserve.arrays import Pixels
from reidserve.imaging.boxes import Edges
from reidserve.imaging.decode import KEPT_SIDE, Frame, decode, upright_size
from reidserve.imaging.quality import FRAME_ASPECT, TALLEST_SQUARED_CROP, shows_one_person
from reidserve.service import limits
from reidserve.service.limits import IncomingFile
from reidserve.settings import Settings

_KEPT_BYTES = 32 * 2**20
"""How many bytes of decoded pixels a request keeps. They can be 100 times the size of the files."""

_LARGE_SIDE = 960
"""From this length, a picture of a frame's shape may be a photo even if it passes for a person."""


class MaybePhoto(IncomingFile):
    """A probe that is to be cropped first, should it turn out to be a whole photo."""


class WholePhotoError(Exception):
    """A `MaybePhoto` is one."""


def decode_accepted(content: bytes) -> Pixels:
    """Decode a file that has passed the limits and checks, which may be stricter now."""
    return decode(content, max_pixels=sys.maxsize, partial=True)


@dataclass(frozen=True)
class Crop:
    """A crop's file, which has been decoded without error."""

    content: bytes
    media_type: str
    kept: Pixels | None
    """Its decoded pixels, (height, width, 3) RGB, unless they were dropped to save memory."""
    box: Edges | None = None
    """Where it lay in its frame, if it was cut from one."""

    def pixels(self) -> Pixels:
        return decode_accepted(self.content) if self.kept is None else self.kept


def is_photo(crop: Crop) -> bool:
    """Whether a file looks like a whole picture. A usual crop is told by its shape alone."""
    pixels = crop.pixels()
    height, width, _ = pixels.shape
    if max(height, width) <= TALLEST_SQUARED_CROP:
        return False
    if max(height, width) >= KEPT_SIDE:
        width, height = upright_size(crop.content)  # Decoding may have shrunk either side.
    is_large, is_wide = max(height, width) >= _LARGE_SIDE, width > FRAME_ASPECT * height
    return (is_large and is_wide) or ((is_large or is_wide) and not shows_one_person(pixels))


class Intake:
    """Reads the files of one request. A frame that has several boxes is decoded once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._frame: tuple[object, Frame] | None = None
        self._cut_bytes = self._decoded_bytes = 0

    def read(self, file: IncomingFile) -> Crop:
        crop = self.decoded(*self.checked(file))
        if isinstance(file, MaybePhoto) and not file.box and is_photo(crop):
            raise WholePhotoError
        return crop

    def checked(self, file: IncomingFile) -> tuple[bytes, str, Edges | None]:
        """The crop's file, its media type and its box, once they have passed every limit."""
        settings = self._settings
        if file.box is None:
            return *limits.read_image(settings, file), None
        frame = self.frame(file)
        content = frame.crop(file.box)
        self._cut_bytes += len(content)
        limits.check_cut(settings, len(content), self._cut_bytes)
        return content, "image/png", file.box.edges(*frame.size)

    def frame(self, file: IncomingFile) -> Frame:
        """The whole file, decoded. Only the latest is kept."""
        if self._frame is None or self._frame[0] is not file.stream:
            whole, _ = limits.read_image(self._settings, file)
            self._frame = file.stream, Frame(whole, self._settings.max_image_pixels)
        return self._frame[1]

    def decoded(self, content: bytes, media_type: str, box: Edges | None = None) -> Crop:
        pixels = decode(content, self._settings.max_image_pixels)
        self._decoded_bytes += pixels.nbytes
        kept = pixels if self._decoded_bytes <= _KEPT_BYTES else None
        return Crop(content, media_type, kept, box)
