"""Where compiled kernels, networks' graphs and downloaded weights are kept."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def cache_folder(*preferred: Path) -> Path:
    """The first of these folders that can be written to, or else a private temporary one."""
    for folder in preferred:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return _private(Path(tempfile.gettempdir(), f"reidserve-cache-{os.getuid()}"))


def private_cache_folder() -> Path:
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
