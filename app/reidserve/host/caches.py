"""Where compiled kernels and downloaded weights are kept."""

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
    folder = Path(tempfile.gettempdir(), f"reidserve-cache-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # Kernels are run as they are found, so nobody else may have been able to put them there.
    found = folder.lstat()
    if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not this user's alone. Remove it, or set TMPDIR.")
    return folder
