"""Small files that would take gigabytes or minutes to read."""

import gzip
import io
import struct
import tarfile
import zipfile
import zlib

from PIL import Image

_MB = 2**20


def png(side):
    """A whole, black picture of one bit a pixel."""

    def chunk(kind, body):
        return struct.pack(f">I4s{len(body)}sI", len(body), kind, body, zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes(side * (1 + (side + 7) // 8)), 1))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")


def tiff(tile):
    """A crop of the usual size, in one compressed tile with sides of this length."""
    pixels = zlib.compress(bytes(256 * 256)).ljust(200, b"\0")
    tags = {256: 48, 257: 128, 258: 8, 259: 8, 262: 1, 322: tile, 323: tile, 324: 8, 325: 200}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return struct.pack("<4sI200sH", b"II*\0", 208, pixels, len(tags)) + entries + bytes(4)


def jpeg(repeats):
    """A progressive file whose last scan is there again and again."""
    file = io.BytesIO()
    Image.new("L", (2000, 2000)).save(file, "JPEG", progressive=True)
    body, end = file.getvalue()[:-2], file.getvalue()[-2:]
    return body + body[body.rindex(b"\xff\xda") :] * repeats + end


def tar_of_zeros(megabytes):
    entry = tarfile.TarInfo("a.png")
    entry.size = megabytes * _MB
    return gzip.compress(entry.tobuf()) + gzip.compress(bytes(_MB)) * (megabytes + 1)


def zip_of_zeros(megabytes):
    """Its entries all point at one megabyte."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(_MB))
        archive.filelist *= megabytes
    return file.getvalue()


def zip_of_entries(count):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.png", b"")
        archive.filelist *= count
    return file.getvalue()
