"""The paper's visual cues C1 to C8, and our own, as blocks (paper 3.2.4 and 3.3)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from reidserve.matching.blocks import GAMMA, Block, Part

STRIPES = 4
"""R."""

_PATCH_ROWS = ((0, 8), (8, 16), (16, 24), (24, 31))
_GOG_STRIPS = ((0, 2), (2, 4), (3, 5), (5, 7))


@dataclass(frozen=True)
class Cue:
    """A cue's block for the whole image, and its blocks for the stripes if it has any."""

    whole: Block
    stripes: tuple[Block, ...] = ()

    def blocks(self, where: str) -> tuple[Block, ...]:
        """The blocks for an entry of Table 1: `G`, `L`, `GL` or `-`."""
        return (self.whole,) * ("G" in where) + self.stripes * ("L" in where)


def _striped(part: Part, bands: tuple[tuple[int, int], ...]) -> tuple[Part, ...]:
    """The part on the whole image, then on each stripe."""
    return part, *(replace(part, rows=rows) for rows in bands)


def _even(rows: int) -> tuple[tuple[int, int], ...]:
    return tuple((rows * r // STRIPES, rows * (r + 1) // STRIPES) for r in range(STRIPES))


def _patches(descriptor: str) -> tuple[Part, ...]:
    return _striped(Part(descriptor), _PATCH_ROWS)


def _scncd(pixels: str, weight: float = 1.0) -> tuple[Part, ...]:
    local = _striped(Part(f"scncd_{pixels}_local", weight=weight), _even(16))[1:]
    return Part(f"scncd_{pixels}_global", weight=weight), *local


def _cue(name: str, *descriptors: tuple[Part, ...]) -> Cue:
    whole, *stripes = zip(*descriptors, strict=True)
    return Cue(
        Block(f"{name}/whole", whole, GAMMA),
        tuple(Block(f"{name}/stripe{r}", parts) for r, parts in enumerate(stripes, 1)),
    )


_IMAGE_FOREGROUND = _scncd("image", 0.5**0.5), _scncd("foreground", 0.5**0.5)
_GOG = [
    _striped(Part(f"gog_{space}", scaling="centre"), _GOG_STRIPS)
    for space in ("rgb", "lab", "hsv", "nrng")
]
_LOMO = [(Part(f"lomo_{part}", weight=(1 / 3) ** 0.5),) for part in ("colour", "siltp3", "siltp5")]

CUES: Mapping[str, Cue] = {
    name: _cue(name, *descriptors)
    for name, descriptors in {
        "C1": [_patches("hsv_joint"), _patches("hog")],
        "C2": [_patches("hsv_marginal"), _patches("siltp")],
        "C3": [_patches("lab_joint"), _patches("siltp")],
        "C4": [_patches("lab_marginal"), _patches("hog")],
        "C5": [*_IMAGE_FOREGROUND, _patches("hog")],
        "C6": [*_IMAGE_FOREGROUND, _patches("siltp")],
        "C7": _GOG,
        "C8": [(Part("fusion"),), *_LOMO],
        "C5 unmasked": [_scncd("image"), _patches("hog")],
        "C6 unmasked": [_scncd("image"), _patches("siltp")],
        "LOMO": _LOMO,
        "fusion": [(Part("fusion"),)],
        "DINOv2": [_striped(Part("dinov2", scaling="standardise"), _even(8))],
    }.items()
}
