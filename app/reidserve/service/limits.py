"""The limits on what a request holds. Each error names the setting that raises the limit."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from io import SEEK_END
from typing import IO, Any, BinaryIO

from reidserve.datasets.importing.sources import Files, Limits, open_archive
from reidserve.errors import BadImageError
from reidserve.imaging.boxes import Box
from reidserve.imaging.decode import media_type
from reidserve.imaging.files import ImageTooLargeError
from reidserve.service.errors import InvalidRequestError, TooLargeError
from reidserve.settings import Settings


@dataclass(frozen=True)
class IncomingFile:
    """A file that has been received, and perhaps lies on disk."""

    name: str
    stream: BinaryIO
    box: Box | None = None
    """Where the person is, if the file is a whole frame."""


def read_image(settings: Settings, file: IncomingFile) -> tuple[bytes, str]:
    """A file's content and media type, once its length and its header have passed the limits."""
    if "\0" in file.name:
        raise BadImageError("The file's name holds a NUL character. Rename it.")
    size = file.stream.seek(0, SEEK_END)
    if size > settings.max_image_bytes:
        raise TooLargeError(
            f"{file.name!r} has {size:,} bytes, over the limit of {settings.max_image_bytes:,} "
            "(REID_MAX_IMAGE_BYTES). Crop it to the person, or compress it."
        )
    file.stream.seek(0)
    content = file.stream.read()
    try:
        return content, media_type(content, settings.max_image_pixels)
    except ImageTooLargeError as error:
        raise TooLargeError(f"{file.name!r} is past REID_MAX_IMAGE_PIXELS. {error}") from None


def check_cut(settings: Settings, crop_bytes: int, total_bytes: int) -> None:
    """Check the size of crops cut from frames, which as PNG files can outgrow the frames."""
    if crop_bytes > settings.max_image_bytes or total_bytes > settings.max_request_bytes:
        raise TooLargeError(
            "As PNG files, a box is over REID_MAX_IMAGE_BYTES, or all are over "
            "REID_MAX_REQUEST_BYTES. Send fewer boxes at a time, or scale the frame down."
        )


def open_bounded_archive(
    settings: Settings, stream: IO[bytes], encoding: str | None = None
) -> AbstractContextManager[Files]:
    bounds = Limits(settings.max_archive_bytes, settings.max_archive_entries)
    return open_archive(stream, bounds, settings.data_dir, encoding)


def read_tracks(settings: Settings, stream: IO[bytes]) -> bytes:
    """The content of a MOT file, which is parsed in memory."""
    if (size := stream.seek(0, SEEK_END)) > settings.max_request_bytes:
        raise TooLargeError(
            f"The MOT file has {size:,} bytes, over the limit of {settings.max_request_bytes:,} "
            "(REID_MAX_REQUEST_BYTES). Keep the boxes of fewer frames, or split the video."
        )
    stream.seek(0)
    return stream.read()


def check_metadata(settings: Settings, metadata: dict[str, Any] | None) -> None:
    size = len(json.dumps(metadata, ensure_ascii=False, separators=(",", ":")).encode())
    if size > settings.max_metadata_bytes:
        raise TooLargeError(
            f"An image's metadata has {size:,} bytes, over the limit of "
            f"{settings.max_metadata_bytes:,} (REID_MAX_METADATA_BYTES). Keep large data "
            "elsewhere, and refer to it by external_id."
        )


def check_batch(settings: Settings, probes: int, top_k: int) -> None:
    check_search(settings, 1, top_k)
    if probes * top_k > settings.max_batch_results:
        raise TooLargeError(
            f"{probes:,} probes with a top_k of {top_k:,} are over the limit of "
            f"{settings.max_batch_results:,} results (REID_MAX_BATCH_RESULTS). Split the batch."
        )


def check_search(settings: Settings, shots: int, top_k: int) -> None:
    if top_k > settings.max_top_k:
        raise InvalidRequestError(
            f"top_k is {top_k:,}, over the limit of {settings.max_top_k:,} (REID_MAX_TOP_K). "
            "Ask for fewer results, or narrow the search with filters."
        )
    if shots > settings.max_shots:
        raise TooLargeError(
            f"The probe has {shots:,} files, over the limit of {settings.max_shots:,} "
            "(REID_MAX_SHOTS). Send a few shots that differ from each other."
        )
