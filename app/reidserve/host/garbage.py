"""Keeping Python's cycle collector from slowing a start."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def long_lived_objects() -> Iterator[None]:
    """The collector pauses during the block, and afterwards skips every object that exists.

    It would take a sixth of the time of the server's imports, and free next to nothing.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
