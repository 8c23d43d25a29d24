"""Where compiled kernels, downloaded weights and whatever else is slow to build are kept."""

import hashlib
import logging
import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

logger = logging.getLogger(__name__)

_Value = TypeVar("_Value")


def cache_folder(*preferred: Path) -> Path:
    """The first of these folders that can be written to, or else a private temporary one."""
    for folder in preferred:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return _private(Path(tempfile.gettempdir(), f"reidserve-cache-{os.getuid()}"))


def built_once(
    name: str,
    inputs: Iterable[bytes],
    build: Callable[[], bytes],
    read: Callable[[Path | bytes], _Value],
) -> _Value:
    """Read a file of the cache, or else build its contents and keep them for the next start.

    `inputs` are all that the contents depend on, the code that builds them included.
    """
    version = hashlib.sha256(b"".join(inputs)).hexdigest()
    file = _private_cache_folder() / f"{version}-{name}"
    with suppress(Exception):  # It is absent or damaged, and each reader has errors of its own.
        return read(file)
    contents = build()
    try:
        for older in file.parent.glob(f"{'?' * len(version)}-{name}"):
            older.unlink(missing_ok=True)
        _write_whole(file, contents)
    except OSError as error:
        logger.warning("%s is not cached, and will be built at each start: %s", name, error)
    return read(contents)


def _write_whole(file: Path, contents: bytes) -> None:
    """Write a private file, so that no crash or other process ever finds a part of it."""
    with tempfile.NamedTemporaryFile(dir=file.parent) as partial:
        partial.write(contents)
        partial.flush()
        os.fsync(partial.fileno())
        with suppress(FileExistsError):  # Another process has just built the same.
            file.hardlink_to(partial.name)


def _private_cache_folder() -> Path:
    """A folder of this user's alone: in their cache folder, or else a temporary one."""
    with suppress(OSError, RuntimeError):  # The second is raised for a user without a home.
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache_folder(_private(caches / "reidserve"))
    return cache_folder()


def _private(folder: Path) -> Path:
    """Make a folder. What is cached is run as it is found, so nobody else may have put it there."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not this user's alone. Remove it, or set TMPDIR.")
    return folder
