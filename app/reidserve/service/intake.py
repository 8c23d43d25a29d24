"""From a received file, and perhaps a box in it, to a crop's file that is known to be whole."""

from reidserve.arrays import Pixels
from reidserve.imaging.decode import Frame, decode
from reidserve.service import limits
from reidserve.service.limits import IncomingFile
from reidserve.settings import Settings


class Intake:
    """Reads the files of one request. A frame that has several boxes is decoded once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._frame: tuple[object, Frame] | None = None
        self._cut_bytes = 0

    def read(self, file: IncomingFile) -> tuple[bytes, str, Pixels]:
        """The content to keep, its media type, and its pixels."""
        settings = self._settings
        if file.box is None:
            content, media_type = limits.read_image(settings, file)
        else:
            if self._frame is None or self._frame[0] is not file.stream:
                whole, _ = limits.read_image(settings, file)
                self._frame = file.stream, Frame(whole, settings.max_image_pixels)
            content, media_type = self._frame[1].crop(file.box), "image/png"
            self._cut_bytes += len(content)
            limits.check_cut(settings, len(content), self._cut_bytes)
        return content, media_type, decode(content, settings.max_image_pixels)
