"""Blocks: one visual cue on one region of the image (paper 3.2.1 and 3.2.3)."""

from dataclasses import dataclass
from typing import Literal

GAMMA = 1.1
"""How much a global block counts against a local one (Eq. 6)."""

Scaling = Literal["none", "centre", "standardise"]


@dataclass(frozen=True)
class Part:
    """A descriptor, or some of its rows, brought to length `weight` before it joins a block."""

    descriptor: str
    rows: tuple[int, int] | None = None
    scaling: Scaling = "none"
    """What is done to each number first, with the training set's mean and deviation."""
    weight: float = 1.0


@dataclass(frozen=True)
class Block:
    """Parts that are concatenated and reduced together."""

    name: str
    parts: tuple[Part, ...]
    weight: float = 1.0
    whitening: float = 1.0
    """How far PCA evens out its components, from 0 (not at all) to 1."""
