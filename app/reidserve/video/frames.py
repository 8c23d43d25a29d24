"""The frames of a video file, upright and with their real times, through OpenCV's FFmpeg."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np

from reidserve.arrays import Pixels
from reidserve.errors import ReidError
from reidserve.video.containers import container_of, is_cut_off, lacks_index, usable_size

MAX_HOURS = 48
MAX_PIXELS = 8192 * 4320

# OpenCV takes FFmpeg's options from the environment alone. FFmpeg is handed an open file, and may
# use no protocol and no demuxer but these, so a playlist or a reference in a file leads nowhere.
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = (
    "format_whitelist;mov,matroska,avi|protocol_whitelist;none"
)
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # A damaged file would flood the log.

_MOST_BAD_PACKETS = 2000
"""OpenCV reports a damaged packet as it does the end, so the end is this many in a row."""

_MOST_STRETCH = 4


class BadVideoError(ReidError):
    """A file that cannot be read as a video, or is past a limit."""


class Position(NamedTuple):
    frame: int
    """Counted from 1."""
    seconds: float
    """Since the first frame."""


@dataclass(frozen=True)
class VideoInfo:
    """What the file's header says. Sizes are those of the upright frame."""

    width: int
    height: int
    seconds: float | None
    frames: int | None
    """An estimate, in some containers."""
    pixel_aspect: float
    """A pixel's width over its height."""


def inspect_video(file: BinaryIO) -> VideoInfo:
    """Read the header and one frame, and refuse a file that is no video or is past a limit."""
    with open_video(file) as video:
        return video.info


@contextmanager
def open_video(file: BinaryIO, threads: int = 1) -> Iterator["Video"]:
    video = Video(file, threads)
    try:
        video.open()
        yield video
    finally:
        video.close()


class _Reader(io.BufferedIOBase):
    """OpenCV reads only from this class of file, and a temporary file may be of another."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, usable_size(file)
        self.error: OSError | None = None
        """What went wrong in reading, which OpenCV would take for the end of the file."""

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self._file.read(max(0, min(size or 0, self._size - self._file.tell())))
        except OSError as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset, whence = self._size + offset, io.SEEK_SET
        try:
            return self._file.seek(offset, whence)
        except (OSError, OverflowError, ValueError):  # A damaged file can point anywhere.
            return -1


class Video:
    """Steps through a file. Only the frames whose `pixels` are asked for are converted."""

    def __init__(self, file: BinaryIO, threads: int) -> None:
        self._file, self._threads = file, threads
        # OpenCV drops its reference without the interpreter lock, so it must not be the last.
        self._reader = _Reader(file)
        self._capture = cv2.VideoCapture()
        self._bad_packets = 0
        self._too_long = False
        self.position = Position(1, 0.0)

    def open(self) -> None:
        """Go to the first frame."""
        self._capture.release()
        is_mkv, self._cut_off = container_of(self._file) == "MKV", is_cut_off(self._file)
        self._file.seek(0)
        capture = self._capture = cv2.VideoCapture(
            self._reader,  # type: ignore[call-overload]
            cv2.CAP_FFMPEG,
            [cv2.CAP_PROP_N_THREADS, self._threads],
        )
        if not capture.isOpened():
            raise self._reader.error or BadVideoError(_why_unreadable(self._file))
        width, height = map(int, self._get(cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if width * height > MAX_PIXELS:
            raise BadVideoError(
                f"The video's frames are {width}×{height}, and the limit is {MAX_PIXELS:,} pixels "
                "(8K). Scale it down."
            )
        if not self._grab():
            raise BadVideoError(_why_unreadable(self._file))
        rate, frames, first = self._get(
            cv2.CAP_PROP_FPS, cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_PTS
        )
        if is_mkv and frames > first:
            frames -= first  # It states when it ends, and its clock may not start at zero.
        self.frame_seconds = 1 / rate if rate > 0 else 1 / 25
        self._origin = capture.get(cv2.CAP_PROP_POS_MSEC)
        # A file that was never finished has no length, or a placeholder for one.
        known = frames > 0 and not (frames >= 2**30 and self._cut_off)
        seconds = frames * self.frame_seconds if known else None
        if seconds and seconds > MAX_HOURS * 3600:
            raise BadVideoError(
                f"The video lasts {clock(seconds)}, and the limit is {MAX_HOURS} hours. Split it."
            )
        self.info = VideoInfo(
            width, height, seconds, int(frames) if known else None, self._pixel_aspect()
        )
        self.position = Position(1, 0.0)

    def close(self) -> None:
        self._capture.release()

    def positions(self, start: Position | None = None) -> Iterator[Position]:
        """Step to each frame in turn, from the first or from one that an earlier reading gave."""
        if start and start.frame > 1 and not self._seek(start):
            self.open()
        while True:
            if not start or self.position.frame >= start.frame:
                yield self.position
            if not self._grab():
                return
            frame, before = self.position
            # Some frames have no time, such as the last ones of H.264 in AVI.
            seconds = (
                stated if (stated := self._seconds()) > before else before + self.frame_seconds
            )
            self._too_long = seconds > MAX_HOURS * 3600
            if self._too_long:
                return
            self.position = Position(frame + 1, seconds)

    def pixels(self) -> Pixels:
        """The current frame as RGB, (info.height, info.width, 3)."""
        converted, bgr = self._capture.retrieve()
        if not converted:
            raise BadVideoError(
                f"Frame {self.position.frame} cannot be turned into colours. Convert the video to "
                "H.264."
            )
        if bgr.shape[:2] != (self.info.height, self.info.width):  # The camera changed its size.
            bgr = cv2.resize(bgr, (self.info.width, self.info.height))
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, bgr), np.uint8)

    def warnings(self) -> list[str]:
        """What was wrong with the file, once it has been read to its end."""
        frame, seconds = self.position
        end = f"{clock(seconds)} (frame {frame:,})"
        found = []
        if self._too_long:
            found.append(f"The video runs past {MAX_HOURS} hours, and was read up to {end}.")
        elif self._cut_off:
            stated = self.info.seconds or 0
            whole = f" of {clock(stated)}" if stated > seconds + 1 else ""
            found.append(f"The file is cut off: it ends at {end}{whole}.")
        elif self._bad_packets:
            found.append(
                f"The file is damaged: about {self._bad_packets:,} of its frames could not be read."
            )
        return found

    def _get(self, *properties: int) -> list[float]:
        return [self._capture.get(each) for each in properties]

    def _grab(self) -> bool:
        for failures in range(_MOST_BAD_PACKETS):
            grabbed = self._capture.grab()
            if self._reader.error:
                raise self._reader.error
            if grabbed:
                self._bad_packets += failures
                return True
        return False

    def _seconds(self) -> float:
        return round(float(self._capture.get(cv2.CAP_PROP_POS_MSEC) - self._origin) / 1000, 6)

    def _pixel_aspect(self) -> float:
        width, height = self._get(cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN)
        if self._capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90:
            width, height = height, width
        plausible = height > 0 and 1 / _MOST_STRETCH <= width / height <= _MOST_STRETCH
        return width / height if plausible else 1.0

    def _seek(self, target: Position) -> bool:
        """OpenCV seeks as if the rate were constant, so go back until it lands early enough."""
        lead = 1.0
        while lead < target.seconds:
            self._capture.set(cv2.CAP_PROP_POS_MSEC, self._origin + 1000 * (target.seconds - lead))
            if self._grab() and self._seconds() <= target.seconds:
                while self._seconds() < target.seconds and self._grab():
                    pass
                self.position = target
                return self._seconds() == target.seconds
            lead *= 4
        return False


def with_square_pixels(pixels: Pixels, pixel_aspect: float) -> Pixels:
    """A frame or a crop in the proportions in which it is shown. Only its width changes."""
    height, width, _ = pixels.shape
    shown = max(1, round(width * pixel_aspect))
    return pixels if shown == width else np.asarray(cv2.resize(pixels, (shown, height)), np.uint8)


def clock(seconds: float) -> str:
    """`1:02:03`, or `2:03`."""
    minutes, whole_seconds = divmod(math.floor(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{whole_seconds:02}" if hours else f"{minutes}:{whole_seconds:02}"


def _why_unreadable(file: BinaryIO) -> str:
    if not file.seek(0, io.SEEK_END):
        return "The video file is empty."
    if not (container := container_of(file)):
        return (
            "The file is not an MP4, MOV, MKV or AVI video. If it is a video of another kind, "
            "repack it: ffmpeg -i FILE -c copy video.mkv"
        )
    if lacks_index(file):
        return (
            "The video lacks its index (the moov box), which a recorder writes last: the recording "
            "or the copy stopped early. Copy it again, or rebuild the index with a repair tool."
        )
    if is_cut_off(file):
        return "The video is cut off before its first whole frame. Copy it again."
    return (
        f"The {container} file holds no video that can be decoded. It may be sound only, damaged "
        "or encrypted. H.264, H.265 and MJPEG are read."
    )
