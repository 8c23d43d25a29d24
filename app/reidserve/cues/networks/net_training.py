"""Moved to `nets.training`."""

from reidserve.nets.training import Schedule  # noqa: F401
