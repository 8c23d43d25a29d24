"""The paper's visual cues C1 to C8, and our own, as blocks (paper 3.2.4 and 3.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reidserve.cues.handcrafted.gog import SPACES
from reidserve.cues.networks.definition import Network
from reidserve.matching.blocks import GAMMA, Block, Part

STRIPES = 4
"""Horizontal body stripes (R in the paper)."""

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
    """The first and last-plus-one row of each stripe, where all stripes are equally high."""
    return tuple((rows * r // STRIPES, rows * (r + 1) // STRIPES) for r in range(STRIPES))


def _patches(descriptor: str) -> tuple[Part, ...]:
    return _striped(Part(descriptor), _PATCH_ROWS)


def _scncd(pixels: str, weight: float = 1.0) -> tuple[Part, ...]:
    local = _striped(Part(f"scncd_{pixels}_local", weight=weight), _even(16))[1:]
    return Part(f"scncd_{pixels}_global", weight=weight), *local


def _gog(name: str, spaces: Sequence[str] = SPACES) -> list[tuple[Part, ...]]:
    return [_striped(Part(f"{name}_{s}", scaling="centre"), _GOG_STRIPS) for s in spaces]


def _cue(name: str, *descriptors: tuple[Part, ...]) -> Cue:
    """Join descriptors, each given as its part for the whole image and then for each stripe."""
    whole, *stripes = zip(*descriptors, strict=True)
    return Cue(
        Block(f"{name}/whole", whole, GAMMA),
        tuple(Block(f"{name}/stripe{r}", parts) for r, parts in enumerate(stripes, 1)),
    )


_IMAGE_FOREGROUND = _scncd("image", 0.5**0.5), _scncd("foreground", 0.5**0.5)
_LOMO = [(Part(f"lomo_{part}", weight=(1 / 3) ** 0.5),) for part in ("colour", "siltp3", "siltp5")]


def embedding(name: str, descriptor: str, heads: int = 1) -> tuple[Block, ...]:
    """A block for each head of a re-identification network, whose geometry PCA mostly keeps."""
    parts = (Part(descriptor, (head, head + 1)) for head in range(heads))
    return tuple(
        Block(f"{name} {n}/whole", (part,), whitening=0.25) for n, part in enumerate(parts, 1)
    )


def token_bands(network: Network) -> tuple[Block, ...]:
    """The blocks of a transformer's `bands`, which hold more for a site's labels to draw on."""
    part = Part(f"{network.id}/bands", scaling="standardise")
    cue = _cue(network.id, _striped(part, _even(network.outputs["bands"].rows)))
    return tuple(replace(block, whitening=0.9) for block in cue.blocks("GL"))


def token_rows(network: Network) -> tuple[Block, ...]:
    """A block for every two of a transformer's `rows`, named for the stripe at their middle."""
    rows = network.outputs["rows"].rows
    return tuple(
        Block(
            f"{network.id} {top // 2 + 1}/stripe{(top + 1) * STRIPES // rows + 1}",
            (Part(f"{network.id}/rows", (top, top + 2), "standardise"),),
            whitening=0.6,
        )
        for top in range(0, rows, 2)
    )


_DESCRIPTORS: Mapping[str, Sequence[tuple[Part, ...]]] = {
    "C1": [_patches("hsv_joint"), _patches("hog")],
    "C2": [_patches("hsv_marginal"), _patches("siltp")],
    "C3": [_patches("lab_joint"), _patches("siltp")],
    "C4": [_patches("lab_marginal"), _patches("hog")],
    "C5": [*_IMAGE_FOREGROUND, _patches("hog")],
    "C6": [*_IMAGE_FOREGROUND, _patches("siltp")],
    "C7": _gog("gog"),
    "C8": [(Part("fusion"),), *_LOMO],
    "C5 unmasked": [_scncd("image"), _patches("hog")],
    "C6 unmasked": [_scncd("image"), _patches("siltp")],
    "LOMO": _LOMO,
    "strip Gaussians": _gog("gaussians", ["pixels", "patches"]),
    "SCNCD": [_striped(Part("scncd_image_local", scaling="centre"), _even(16))],
}

CUES: Mapping[str, Cue] = {name: _cue(name, *parts) for name, parts in _DESCRIPTORS.items()}
