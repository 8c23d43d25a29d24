"""Whether a video file is whole, from the lengths that its container states.

The decoder does not tell a cut from the true end, and its count of frames is often an estimate.
"""

import io
from collections.abc import Iterator
from typing import BinaryIO, Literal

Container = Literal["MP4", "MKV", "AVI"]
"""MOV is laid out as MP4 is, and WebM as MKV."""

_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
_MKV_HEADER = b"\x1a\x45\xdf\xa3"
_MOST_PARTS = 200_000


def container_of(file: BinaryIO) -> Container | None:
    file.seek(0)
    head = file.read(12)
    if head[4:8] in _FIRST_BOXES:
        return "MP4"
    if head.startswith(_MKV_HEADER):
        return "MKV"
    return "AVI" if head.startswith(b"RIFF") and head[8:] == b"AVI " else None


def is_cut_off(file: BinaryIO) -> bool:
    """Whether the file ends inside one of its parts."""
    size = file.seek(0, io.SEEK_END)
    return any(end > size for _, end in _parts(file))


def usable_size(file: BinaryIO) -> int:
    """The size without a cut-off index of an MP4 fragment, for which FFmpeg refuses the file."""
    size, start = file.seek(0, io.SEEK_END), 0
    for name, end in _parts(file):
        if name == b"moof" and end > size:
            return start
        start = end
    return size


def lacks_index(file: BinaryIO) -> bool:
    """Whether this is an MP4 or MOV file without the table that says where its frames are."""
    size = file.seek(0, io.SEEK_END)
    return container_of(file) == "MP4" and not any(
        name == b"moov" and end <= size for name, end in _parts(file)
    )


def _parts(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """The name and the end of each outermost part, up to any trailer that a recorder added."""
    if not (container := container_of(file)):
        return
    read_header = {"MP4": _mp4_box, "MKV": _mkv_element, "AVI": _avi_chunk}[container]
    size, end = file.seek(0, io.SEEK_END), 0
    for _ in range(_MOST_PARTS):
        file.seek(min(end, size))
        if not (header := read_header(file)):
            return
        name, length = header
        end = file.tell() + length
        yield name, end


def _mp4_box(file: BinaryIO) -> tuple[bytes, int] | None:
    length, name = int.from_bytes(file.read(4)) - 8, file.read(4)
    if length == 1 - 8:  # The real length follows, in 64 bits.
        length = int.from_bytes(file.read(8)) - 16
    return (name, length) if name.isalpha() and length >= 0 else None


def _avi_chunk(file: BinaryIO) -> tuple[bytes, int] | None:
    name, length = file.read(4), int.from_bytes(file.read(4), "little")
    return (name, length) if name == b"RIFF" else None


def _mkv_element(file: BinaryIO) -> tuple[bytes, int] | None:
    name, length = _mkv_number(file), _mkv_number(file)
    if (len(name) != 4 and name not in (b"\xec", b"\xbf")) or not length:  # Padding and checksums.
        return None
    unknown = 2 ** (7 * len(length)) - 1
    # A live recording leaves lengths unknown. The parts inside such a part are read instead.
    return name, (int.from_bytes(length) & unknown) % unknown


def _mkv_number(file: BinaryIO) -> bytes:
    """A number whose leading zero bits say how many more bytes it has."""
    first = file.read(1)
    return first + file.read(8 - first[0].bit_length()) if first.strip(b"\0") else b""
