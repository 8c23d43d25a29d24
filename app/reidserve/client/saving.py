"""Writing a file whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reidserve.errors import ReidError


@contextmanager
def new_file(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """The file appears under its name once the block has succeeded."""
    if path.is_dir() or not path.parent.is_dir():
        raise ReidError(f"{path} cannot be written. Name a file in a folder that exists.")
    if path.exists() and not overwrite:
        raise ReidError(f"{path} exists. Choose another name, or pass the overwrite option.")
    with tempfile.TemporaryDirectory(prefix=".reid-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
