"""Lock files by which workers that share a data folder know at once that one of them has died.

The kernel drops a lock however its process ends, so a restarted server's jobs wait for no lease.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4


@contextmanager
def present(folder: Path) -> Iterator[str]:
    """Hold a lock file under a new worker name, and yield that name."""
    folder.mkdir(mode=0o700, exist_ok=True)
    name = uuid4().hex
    draft = folder / f"{name}.draft"
    draft.touch(0o600)
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        # It is renamed only now, since an unlocked `.lock` file means a dead worker.
        draft.rename(draft.with_suffix(".lock"))
        yield name


@contextmanager
def dead_workers(folder: Path) -> Iterator[list[str]]:
    """Yield the names of dead workers, and delete their lock files if the block succeeds."""
    files = []
    for path in folder.glob("*.lock"):
        with suppress(BlockingIOError, FileNotFoundError), path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            files.append(path)
    yield [path.stem for path in files]
    for path in files:
        path.unlink(missing_ok=True)
