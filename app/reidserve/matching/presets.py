"""Presets: tables of representations and settings. All presets share all their code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from reidserve.matching.admm import Learner
from reidserve.matching.blocks import Block
from reidserve.matching.cues import CUES
from reidserve.matching.dcia import Dcia

Group = tuple[Block, ...]
"""Blocks whose similarity is learned together."""

# fmt: off
TABLE_1 = {
    #       C1    C2    C3    C4    C5    C6    C7   C8
    "F0":  ("GL", "GL", "GL", "GL", "-",  "-",  "-", "-"),
    "F1":  ("GL", "GL", "GL", "GL", "-",  "-",  "G", "-"),
    "F2":  ("GL", "GL", "GL", "GL", "-",  "-",  "-", "G"),
    "F3":  ("GL", "GL", "GL", "GL", "-",  "-",  "G", "G"),
    "F4":  ("-",  "-",  "-",  "-",  "GL", "GL", "G", "-"),
    "F5":  ("-",  "-",  "-",  "-",  "GL", "GL", "-", "G"),
    "F6":  ("-",  "-",  "-",  "-",  "GL", "GL", "G", "G"),
    "F7":  ("L",  "L",  "L",  "L",  "-",  "-",  "G", "-"),
    "F8":  ("L",  "L",  "L",  "L",  "-",  "-",  "-", "G"),
    "F9":  ("L",  "L",  "L",  "L",  "-",  "-",  "G", "G"),
    "F10": ("-",  "-",  "-",  "-",  "L",  "L",  "G", "-"),
    "F11": ("-",  "-",  "-",  "-",  "L",  "L",  "-", "G"),
    "F12": ("-",  "-",  "-",  "-",  "L",  "L",  "G", "G"),
}
# fmt: on


@dataclass(frozen=True)
class Preset:
    """What to train."""

    name: str
    representations: Mapping[str, tuple[Group, ...]]
    """Each is the mean of its groups' similarities, which are learned apart."""
    dcia_weights: tuple[float, ...]
    """What validation may choose from. The first stands unless another is clearly better."""
    validation_share: float
    pairs: int = 500
    """People's further pairs are added to their first ones until there are this many."""
    dimension: int = 120
    whitening: float = 1.0
    learner: Learner = field(default_factory=Learner)
    dcia: Dcia = field(default_factory=Dcia)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        groups = (group for each in self.representations.values() for group in each)
        return tuple(dict.fromkeys(block for group in groups for block in group))

    @property
    def descriptors(self) -> frozenset[str]:
        """What training extracts. Thumbnails serve to find near-duplicates."""
        used = (part.descriptor for block in self.blocks for part in block.parts)
        return frozenset({"thumbnail", *used})


def blocks_of(where: str, *cues: str) -> Group:
    """The global (`G`), local (`L`) or all (`GL`) blocks of some cues."""
    return tuple(block for cue in cues for block in CUES[cue].blocks(where))


def table_1_row(name: str, research_weights: bool = True) -> Group:
    """One of F0 to F12. Without research-only weights, C8 is LOMO alone."""
    cues = [f"C{number}" for number in range(1, 8)] + ["C8" if research_weights else "LOMO"]
    entries = zip(TABLE_1[name], cues, strict=True)
    return tuple(block for where, cue in entries for block in blocks_of(where, cue))


def _paper(research_weights: bool) -> Preset:
    rows = {name: (table_1_row(name, research_weights),) for name in TABLE_1 if name != "F0"}
    return Preset("paper", rows, dcia_weights=(1.0,), validation_share=0.5)


def _default(research_weights: bool) -> Preset:
    histograms, gog, dinov2 = table_1_row("F0"), blocks_of("GL", "C7"), blocks_of("GL", "DINOv2")
    representations = {
        "all": (histograms, gog, dinov2),
        "histograms and DINOv2": (histograms, dinov2),
        "GOG and DINOv2": (gog, dinov2),
    }
    return Preset("default", representations, (0.0, 0.15, 0.3), validation_share=1 / 3, pairs=1500)


_PRESETS: Mapping[str, Callable[[bool], Preset]] = {"default": _default, "paper": _paper}
PRESET_NAMES = tuple(_PRESETS)


def preset(name: str, research_weights: bool = True) -> Preset:
    """The preset of this name, on Apache-licensed weights alone unless `research_weights`."""
    return _PRESETS[name](research_weights)
