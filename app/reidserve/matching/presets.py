"""Presets: tables of representations and settings. All presets share all their code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from reidserve.cues.descriptors import embedder_name
from reidserve.cues.networks.definition import Network
from reidserve.cues.networks.table import APACHE_TRANSFORMER, FAST_TRANSFORMER, TRANSFORMER
from reidserve.cues.networks.weights import Sources
from reidserve.matching.blocks import Block
from reidserve.matching.builtin import day_one_model, descriptors_of
from reidserve.matching.cues import CUES, embedding, token_bands, token_rows
from reidserve.matching.learning.admm import Learner
from reidserve.matching.ranking.dcia import Dcia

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
class Group:
    """Blocks whose similarity is learned together."""

    blocks: tuple[Block, ...]
    weight: float = 1.0
    learned: bool = True
    """Whether the similarity is learned. If not, the blocks are compared by cosine."""


@dataclass(frozen=True)
class Preset:
    """What to train."""

    name: str
    groups: Mapping[str, Group]
    representations: Mapping[str, tuple[str, ...]]
    """Each representation is a weighted mean of the named groups' similarities."""
    dcia_weights: tuple[float, ...]
    """The weights of DCIA that validation tries. The first stays unless one is clearly better."""
    validation_share: float
    stuart_weights: tuple[float, ...] = (1.0,)
    context_weights: tuple[float, ...] = (0.0,)
    """Likewise for Stuart's method, and for the shortlist's context, which gets 0 if it loses."""
    pairs: int = 500
    """Training takes a pair of each person, and further ones until it has this many pairs."""
    dimension: int = 120
    weighed: bool = False
    """Whether validation adjusts the groups' weights."""
    hub_penalty: float = 0
    prior: str | None = None
    """The built-in model to lean on where labels are few."""
    learner: Learner = field(default_factory=Learner)
    dcia: Dcia = field(default_factory=Dcia)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(dict.fromkeys(b for group in self.groups.values() for b in group.blocks))

    @property
    def descriptors(self) -> frozenset[str]:
        """What training extracts. Thumbnails serve to find near-duplicates."""
        used = (part.descriptor for block in self.blocks for part in block.parts)
        return frozenset({"thumbnail", *used, *(descriptors_of(self.prior) if self.prior else ())})


def apart(name: str, rows: Mapping[str, tuple[Block, ...]], **settings: Any) -> Preset:
    """A preset in which each representation is learned as one group, as in the paper."""
    groups = {row: Group(blocks) for row, blocks in rows.items()}
    return Preset(name, groups, {row: (row,) for row in rows}, **settings)


def blocks_of(where: str, *cues: str) -> tuple[Block, ...]:
    """The global (`G`), local (`L`) or all (`GL`) blocks of some cues."""
    return tuple(block for cue in cues for block in CUES[cue].blocks(where))


def table_1_row(name: str, research_weights: bool = True) -> tuple[Block, ...]:
    """One of F0 to F12. Without research-only weights, C8 is LOMO alone."""
    cues = [f"C{number}" for number in range(1, 8)] + ["C8" if research_weights else "LOMO"]
    entries = zip(TABLE_1[name], cues, strict=True)
    return tuple(block for where, cue in entries for block in blocks_of(where, cue))


def _paper(sources: Sources) -> Preset:
    rows = {name: table_1_row(name, sources.research_weights) for name in TABLE_1 if name != "F0"}
    return apart("paper", rows, dcia_weights=(1.0,), validation_share=0.5)


def groups_on(network: Network) -> dict[str, Group]:
    """A network's tokens and embedding, and three quick hand-crafted cues."""
    is_large = "bands" in network.outputs
    tokens = Group(token_bands(network), 3.5) if is_large else Group(token_rows(network), 1.8)
    heads = embedding("embedding", f"{network.id}/embedding", heads=3)
    # Blocks are reduced in turn while slower cues still run, so the slowest come last.
    return {
        "Gaussians": Group(blocks_of("GL", "strip Gaussians"), 1.3),
        "SCNCD": Group(blocks_of("GL", "SCNCD"), 0.5),
        "C2": Group(blocks_of("L", "C2"), 0.6),
        "network": tokens,
        "embedding": Group(heads, 0.6 if is_large else 0.25, learned=False),
    }


def _default(sources: Sources) -> Preset:
    groups = groups_on(TRANSFORMER if sources.research_weights else APACHE_TRANSFORMER)
    if sources.embedder:
        own = embedding("embedder", embedder_name(sources.embedder))
        groups["embedder"] = Group(own, 0.5, learned=False)
    representations = {"all": tuple(groups)} | {
        f"without {left_out}": tuple(name for name in groups if name != left_out)
        for left_out in ("Gaussians", "SCNCD")
    }
    return Preset(
        "default",
        groups,
        representations,
        dcia_weights=(0.0, 0.15, 0.3),
        stuart_weights=(0.0, 0.5, 1.0),
        context_weights=(0.6, 0.3, 0.8),
        validation_share=1 / 3,
        pairs=1500,
        dimension=100,
        weighed=True,
        hub_penalty=0.22,
        prior=day_one_model(sources.research_weights),
        dcia=Dcia(runners_up=True),
    )


def _fast(sources: Sources) -> Preset:
    groups = groups_on(FAST_TRANSFORMER if sources.research_weights else APACHE_TRANSFORMER)
    return replace(
        _default(sources),
        name="fast",
        groups=groups,
        representations={"all": tuple(groups)},
        dcia_weights=(0.0,),
        stuart_weights=(0.0,),
        context_weights=(0.0,),
        prior=None,
    )


_PRESETS: Mapping[str, Callable[[Sources], Preset]] = {
    "default": _default,
    "paper": _paper,
    "fast": _fast,
}
PRESET_NAMES = tuple(_PRESETS)


def preset(name: str, sources: Sources) -> Preset:
    """The preset of this name, on the networks that an installation has and may use."""
    return _PRESETS[name](sources)
