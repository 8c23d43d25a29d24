"""The files of a folder, a zip or a tar. No path in an archive is ever written to."""

import errno
import lzma
import os
import shutil
import stat
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from reidserve.errors import BadDatasetError

_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError, struct.error),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""Why a write to the disk fails, which is no fault of the archive."""

_CHUNK = 2**20
_LONGEST_PATH = 1024
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""zipfile cannot bound the output of the other methods."""


class ArchiveTooLargeError(BadDatasetError):
    """An archive past the limit on entries or unpacked bytes."""


@dataclass(frozen=True)
class Limits:
    unpacked_bytes: int
    entries: int

    def check(self, unpacked_bytes: int, entries: int) -> None:
        for amount, limit, unit, setting in (
            (unpacked_bytes, self.unpacked_bytes, "unpacked bytes", "REID_MAX_ARCHIVE_BYTES"),
            (entries, self.entries, "entries", "REID_MAX_ARCHIVE_ENTRIES"),
        ):
            if amount > limit:
                raise ArchiveTooLargeError(
                    f"The archive is over the limit of {limit:,} {unit} ({setting}). "
                    "Split it into several."
                )


UNLIMITED = Limits(2**63, 2**63)
"""For the user's own files on their own machine."""


@dataclass(frozen=True)
class File:
    size: int
    _read: Callable[[], bytes]
    fault: str | None = None
    """Why an entry of a folder, such as a broken link, is only to be listed as skipped."""

    def read(self) -> bytes:
        """At most `size` bytes, so check that first."""
        try:
            return self._read()
        except _DAMAGE as error:
            raise BadDatasetError(f"The file cannot be read ({error}).") from error


Files = Mapping[str, File]
"""By relative path, with `/` between folders. Read them from one thread at a time."""


@contextmanager
def open_path(path: Path, encoding: str | None = None) -> Iterator[Files]:
    """A folder or an archive on this machine."""
    if path.is_dir():
        yield dict(_walked(path))
    elif path.is_file():
        with path.open("rb") as stream, open_archive(stream, UNLIMITED, encoding=encoding) as files:
            yield files
    else:
        raise BadDatasetError(f"There is no folder or file {path}. Check the path.")


def _walked(top: Path) -> Iterator[tuple[str, File]]:
    """A linked folder is followed, unless it leads to files that are read under another path."""
    roots, waiting = [top.resolve()], [top]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(top).as_posix()
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield name, File(status.st_size, path.read_bytes)
                continue
            if path is not top and path.is_symlink():
                target = path.resolve()
                if any(
                    target.is_relative_to(root) or root.is_relative_to(target) for root in roots
                ):
                    raise OSError(errno.ELOOP, "it links to files that are read by another path")
                roots.append(target)
            waiting += sorted(path.iterdir(), reverse=True)
        except OSError as error:
            shown = os.fsencode(name).decode(errors="replace")
            yield shown, File(0, bytes, f"not followed ({error.strerror})")


def check_encoding(encoding: str) -> None:
    try:
        b"\0\0\0\0".decode(encoding, "surrogateescape")
    except (LookupError, ValueError):
        raise BadDatasetError(
            f"{encoding!r} is no text encoding. Give one such as cp850, cp1252, gbk or shift_jis."
        ) from None


@contextmanager
def open_archive(
    stream: IO[bytes], limits: Limits, scratch: Path | None = None, encoding: str | None = None
) -> Iterator[Files]:
    """A zip, or a tar that may be compressed. One unsafe entry refuses the whole.

    `encoding` is that of the names which the archive does not itself mark as UTF-8.
    """
    check_encoding(encoding := encoding or "UTF-8")
    with tempfile.TemporaryFile(dir=scratch) as spool:
        stream.seek(0)
        is_zip = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        stream.seek(0)
        files: dict[str, File] = {}
        try:
            read = _zipped if is_zip else partial(_tarred, spool=spool)
            for path, file in read(stream, limits, encoding):
                if files.setdefault(path, file) is not file:
                    raise BadDatasetError(f"The archive holds {path!r} twice. Pack it afresh.")
        except (UnicodeDecodeError, UnicodeEncodeError) as error:
            raise BadDatasetError(
                f"The name {error.object[:200]!r} in the archive is not {encoding}. Give the "
                "encoding of the machine that packed it, such as encoding=cp850 for Windows in "
                "Western Europe, or cp437, cp866, gbk or shift_jis. If a CSV in it has another, "
                "give its sheet_encoding too. Or import the folder itself."
            ) from None
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise
            raise BadDatasetError(
                "The file is neither a folder nor a zip or tar archive, or it is cut off or "
                f"damaged ({_first_line(error)}). Pack it afresh."
            ) from error
        yield files


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(":")


def _checked_path(name: str, is_plain: bool) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if len(name) > _LONGEST_PATH:
        fault = f"has a path of over {_LONGEST_PATH:,} characters"
    elif "\0" in name:
        fault = "has a NUL character in its path"
    elif path.is_absolute() or PureWindowsPath(name).root or ".." in path.parts:
        fault = "has a path that escapes the archive"
    elif not is_plain:
        fault = "is a link or a special file"
    else:
        return str(path)
    raise BadDatasetError(f"{name[:200]!r} {fault}. Pack only plain files, by relative paths.")


def _zipped(stream: IO[bytes], limits: Limits, encoding: str) -> Iterator[tuple[str, File]]:
    # ZipFile loads the whole directory before it can be counted, so count its records' marks
    # first. Half of them, since a file's content may hold the mark too.
    marks = sum(chunk.count(b"PK\x01\x02") for chunk in iter(partial(stream.read, _CHUNK), b""))
    limits.check(0, marks // 2)
    archive = zipfile.ZipFile(stream, metadata_encoding="latin-1")  # It keeps every byte.
    entries = archive.infolist()
    limits.check(sum(entry.file_size for entry in entries), len(entries))

    def read(entry: zipfile.ZipInfo) -> bytes:
        with archive.open(entry) as member:
            return member.read(entry.file_size)  # Without a size, it inflates past a false one.

    for entry in entries:
        name = _zip_name(entry, encoding)
        path = _checked_path(name, not stat.S_ISLNK(entry.external_attr >> 16))
        if entry.flag_bits & 1 or entry.compress_type not in _ZIP_METHODS:
            raise BadDatasetError(
                f"{path!r} is encrypted, or compressed by another method than Deflate. "
                "Pack an ordinary zip without a password."
            )
        if not name.endswith(("/", "\\")):
            yield path, File(entry.file_size, partial(read, entry))


def _zip_name(entry: zipfile.ZipInfo, encoding: str) -> str:
    """The name in UTF-8 where the zip has it so: by a flag, or in a Unicode Path field."""
    if entry.flag_bits & 0x800:
        return entry.orig_filename
    raw, extra = entry.orig_filename.encode("latin-1"), entry.extra
    while len(extra) >= 4:
        kind, length = struct.unpack("<HH", extra[:4])
        # The field holds a version and the checksum of the name that it stands for.
        if kind == 0x7075 and length > 5 and extra[4:9] == struct.pack("<BL", 1, zlib.crc32(raw)):
            return extra[9 : 4 + length].decode()
        extra = extra[4 + length :]
    return raw.decode(encoding)


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads an extended header into memory, whatever length it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.size < 0 or (self.size > _CHUNK and not self.isreg()):
            raise ValueError("a header has an impossible length")
        return super()._proc_member(archive)  # type: ignore[misc,no-any-return]


def _tarred(
    stream: IO[bytes], limits: Limits, encoding: str, spool: IO[bytes]
) -> Iterator[tuple[str, File]]:
    """Copies the contents to `spool`, since a compressed tar can only be read forward cheaply."""

    def read(start: int, size: int) -> bytes:
        spool.seek(start)
        return spool.read(size)

    # Only the names must be text. The extended attributes that macOS adds hold any bytes.
    with tarfile.open(
        fileobj=stream, tarinfo=_BoundedHeader, encoding=encoding, errors="surrogateescape"
    ) as archive:
        for count, entry in enumerate(iter(archive.next, None), start=1):
            archive.members.clear()  # type: ignore[attr-defined]
            limits.check(archive.offset, count)
            entry.name.encode()  # This raises for bytes that were not decoded.
            path = _checked_path(
                entry.name, entry.isdir() or (entry.isreg() and not entry.issparse())
            )
            if member := archive.extractfile(entry):
                file = File(entry.size, partial(read, spool.tell(), entry.size))
                shutil.copyfileobj(member, spool)
                spool.flush()
                yield path, file
        # tarfile takes a damaged header for the end. Reading on also checks a gzip's checksum.
        archive.fileobj.seek(archive.offset)
        if not archive.fileobj.read(_CHUNK).startswith(bytes(tarfile.BLOCKSIZE)):
            raise EOFError("the mark of its end is missing")
