"""Keeping the data folder's files from other users, and SQLite's off the network."""

import logging
import os
import stat
from contextlib import suppress
from pathlib import Path

from reidserve.errors import ReidError

logger = logging.getLogger(__name__)

_OWN_ENTRIES = (
    "reid.db*",
    "api-key*",
    "start.lock",
    "audit",
    "indexes",
    "workers",
    "checkpoint-*",
)
_MOUNTS = Path("/proc/self/mountinfo")
_NETWORK_FILE_SYSTEMS = (
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "ceph",
    "lustre",
    "fuse.glusterfs",
    "fuse.sshfs",
)


def make_private(folder: Path) -> None:
    """Make the folder, and close what the service keeps in it to all but its owner.

    The folder itself keeps its mode if it holds anything else, since it may be a shared one.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    own = {entry for pattern in _OWN_ENTRIES for entry in folder.glob(pattern)}
    for entry in own:
        _restrict(entry)
        for parent, folders, files in os.walk(entry):  # Unlike `rglob`, it lets folders vanish.
            for name in (*folders, *files):
                _restrict(Path(parent, name))
    if own.issuperset(folder.iterdir()):
        _restrict(folder)


def prepare_database_file(path: Path) -> None:
    """Make SQLite's file, for its owner only. SQLite gives its log the same mode."""
    if not os.access(path.parent, os.W_OK):
        raise ReidError(
            f"The database {path} cannot be opened: its folder is missing, or cannot be "
            "written to. Check the data folder and REID_DATABASE_URL."
        )
    if (kind := _file_system(path.parent)) in _NETWORK_FILE_SYSTEMS:
        raise ReidError(
            f"{path} is on a network file system ({kind}), where SQLite's write-ahead log is not "
            "safe. Put the data folder on a local disk, or set REID_DATABASE_URL to PostgreSQL."
        )
    # An existing file is not opened, since closing it would drop this process's locks on it.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):
        _restrict(Path(f"{path}{suffix}"))


def open_private(path: str | Path, flags: int) -> int:
    """An `opener` whose new files are for their owner only, whatever the umask."""
    return os.open(path, flags, 0o600)


def _restrict(path: Path) -> None:
    """Remove the permissions of the group and of others."""
    try:
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)
    except FileNotFoundError:
        pass  # A running process has removed it.
    except PermissionError:
        logger.warning("%s is open to other users, and only its owner can change that", path)


def _file_system(folder: Path) -> str | None:
    """The type of the folder's file system, or None where that is unknown, as outside Linux."""
    if not _MOUNTS.exists():
        return None
    device = folder.stat().st_dev
    for line in os.fsdecode(_MOUNTS.read_bytes()).splitlines():
        mount, _, source = line.partition(" - ")
        if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return source.split()[0]
    return None
