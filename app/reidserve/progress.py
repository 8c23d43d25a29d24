"""Progress callbacks for long-running work."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes a stage's name and the share of the whole work done. It may raise to stop the work."""


def silent(stage: str, done: float) -> None:
    """A progress callback that does nothing."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a part of the work that spans `start` to `end` of the whole."""
    return lambda stage, done: progress(stage, start + done * (end - start))
