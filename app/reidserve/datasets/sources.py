"""The files of a folder, a zip or a tar. No path in an archive is ever written to."""

import errno
import lzma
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

    def read(self) -> bytes:
        """At most `size` bytes, so check that first."""
        try:
            return self._read()
        except _DAMAGE as error:
            raise BadDatasetError(f"The file cannot be read ({error}).") from error


Files = Mapping[str, File]
"""By relative path, with `/` between folders. Read them from one thread at a time."""


@contextmanager
def open_path(path: Path) -> Iterator[Files]:
    """A folder or an archive on this machine."""
    if path.is_dir():
        yield {
            file.relative_to(path).as_posix(): File(file.stat().st_size, file.read_bytes)
            for file in path.rglob("*")
            if file.is_file()
        }
    elif path.is_file():
        with path.open("rb") as stream, open_archive(stream, UNLIMITED) as files:
            yield files
    else:
        raise BadDatasetError(f"There is no folder or file {path}. Check the path.")


@contextmanager
def open_archive(stream: IO[bytes], limits: Limits, scratch: Path | None = None) -> Iterator[Files]:
    """A zip, or a tar that may be compressed. One unsafe entry refuses the whole."""
    with tempfile.TemporaryFile(dir=scratch) as spool:
        stream.seek(0)
        is_zip = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        stream.seek(0)
        files: dict[str, File] = {}
        try:
            for path, file in _zipped(stream, limits) if is_zip else _tarred(stream, limits, spool):
                if files.setdefault(path, file) is not file:
                    raise BadDatasetError(f"The archive holds {path!r} twice. Pack it afresh.")
        except UnicodeDecodeError as error:
            raise BadDatasetError(
                f"The name {error.object[:200]!r} in the archive is not UTF-8. Pack it with UTF-8 "
                "names, or import the folder itself."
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


def _zipped(stream: IO[bytes], limits: Limits) -> Iterator[tuple[str, File]]:
    # ZipFile loads the whole directory before it can be counted, so count its records' marks
    # first. Half of them, since a file's content may hold the mark too.
    marks = sum(chunk.count(b"PK\x01\x02") for chunk in iter(partial(stream.read, _CHUNK), b""))
    limits.check(0, marks // 2)
    archive = zipfile.ZipFile(stream, metadata_encoding="utf-8")
    entries = archive.infolist()
    limits.check(sum(entry.file_size for entry in entries), len(entries))

    def read(entry: zipfile.ZipInfo) -> bytes:
        with archive.open(entry) as member:
            return member.read(entry.file_size)  # Without a size, it inflates past a false one.

    for entry in entries:
        path = _checked_path(entry.orig_filename, not stat.S_ISLNK(entry.external_attr >> 16))
        # zipfile cannot bound the output of the other methods.
        if entry.flag_bits & 1 or entry.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise BadDatasetError(
                f"{path!r} is encrypted, or compressed by another method than Deflate. "
                "Pack an ordinary zip without a password."
            )
        if not entry.filename.endswith(("/", "\\")):
            yield path, File(entry.file_size, partial(read, entry))


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads an extended header into memory, whatever length it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        if self.size < 0 or (self.size > _CHUNK and not self.isreg()):
            raise ValueError("a header has an impossible length")
        return super()._proc_member(archive)  # type: ignore[misc,no-any-return]


def _tarred(stream: IO[bytes], limits: Limits, spool: IO[bytes]) -> Iterator[tuple[str, File]]:
    """Copies the contents to `spool`, since a compressed tar can only be read forward cheaply."""

    def read(start: int, size: int) -> bytes:
        spool.seek(start)
        return spool.read(size)

    with tarfile.open(
        fileobj=stream, tarinfo=_BoundedHeader, encoding="utf-8", errors="strict"
    ) as archive:
        for count, entry in enumerate(iter(archive.next, None), start=1):
            archive.members.clear()  # type: ignore[attr-defined]
            limits.check(archive.offset, count)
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
