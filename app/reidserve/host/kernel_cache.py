"""Where Numba keeps this package's compiled kernels, and when they are out of date.

Left to itself, Numba fails where neither the package nor the home folder can be written to, and
notices a change only in a kernel's own file. The package's `__init__` registers the locator.
"""

import ast
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Self

from numba.core import caching, config
from numba.misc.appdirs import user_cache_dir

from reidserve.host.caches import cache_folder

_PACKAGE = Path(__file__).parents[1]


class KernelLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Tells Numba a kernel's cache folder, and the stamp that its cached code must have."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._source = Path(file)

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self | None:
        return cls(function, file) if Path(file).is_relative_to(_PACKAGE) else None

    def get_cache_path(self) -> str:
        usual = [Path(config.CACHE_DIR)] if config.CACHE_DIR else []
        folder = cache_folder(*usual, _PACKAGE / "__pycache__", Path(user_cache_dir("numba")))
        return str(folder / self.get_suitable_cache_subpath(self._source))

    def get_source_stamp(self) -> str:
        """A digest of the kernel's file and of all that it imports from the package, at any depth.

        Functions and constants from those files are compiled into the kernel.
        """
        sources = {self._source}
        while more := {file for source in sources for file in _imported(source)} - sources:
            sources |= more
        return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(sources))).hexdigest()


@cache
def _imported(source: Path) -> list[Path]:
    """The package's modules that a file imports at its top level."""
    names = []
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    ours = (name.split(".") for name in names if name.startswith(f"{_PACKAGE.name}."))
    files = (_PACKAGE.parent.joinpath(*parts).with_suffix(".py") for parts in ours)
    return [file for file in files if file.is_file()]
