"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes a stage's name and the share of the whole work done. It may raise to stop the work."""


def silent(stage: str, done: float) -> None:
    """Report to nobody."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """The reporter for a part of the work that spans `start` to `end` of the whole."""
    return lambda stage, done: progress(stage, start + done * (end - start))
