"""Workers that share a data folder know at once when one of them has died.

Each holds a lock on a file of its name, which ends with the process, however that ends.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4


@contextmanager
def present(folder: Path) -> Iterator[str]:
    """A name that no worker has had before."""
    folder.mkdir(mode=0o700, exist_ok=True)
    name = uuid4().hex
    draft = folder / f"{name}.draft"
    draft.touch(0o600)
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        draft.rename(draft.with_suffix(".lock"))
        yield name


@contextmanager
def dead_workers(folder: Path) -> Iterator[list[str]]:
    """Their names, which are forgotten once the block has dealt with them."""
    files = []
    for path in folder.glob("*.lock"):
        with suppress(BlockingIOError, FileNotFoundError), path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            files.append(path)
    yield [path.stem for path in files]
    for path in files:
        path.unlink(missing_ok=True)
