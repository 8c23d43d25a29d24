"""A model as JSON and safetensors. Nothing is pickled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from safetensors import numpy as safetensors

from reidserve.arrays import Ints
from reidserve.cues.networks.definition import NetWeights
from reidserve.cues.provenance import is_compatible
from reidserve.errors import IncompatibleModelError
from reidserve.halves import narrow
from reidserve.matching.blocks import Block
from reidserve.matching.calibration import Calibration
from reidserve.matching.matcher import Matcher
from reidserve.matching.ranking.compensation import Compensation
from reidserve.matching.ranking.dcia import Dcia
from reidserve.matching.ranking.prefilter import Prefilter
from reidserve.matching.ranking.ranker import Aggregation, Member, Mixture, Ranker
from reidserve.matching.ranking.similarity import Similarity
from reidserve.matching.reduction import BlockReduction, PartScaling, Reduction

FORMAT = 1

_Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class SavedModel:
    """A model as it is stored: its settings, and two safetensors files."""

    settings: dict[str, Any]
    reduction: bytes
    ranker: bytes


class _Settings(BaseModel):
    format: int
    provenance: dict[str, Any]
    blocks: list[Block]
    members: dict[str, list[int]]
    representations: Mapping[str, Mixture]
    aggregation: Aggregation
    dcia: Dcia
    calibration: Calibration | None
    tuned: str | None
    fingerprints: list[Annotated[int, Field(ge=0, lt=2**32)]] | None = None


def _pack(tensors: _Tensors) -> bytes:
    return safetensors.save({name: np.require(t, requirements="C") for name, t in tensors.items()})


def _fields(prefix: str, record: object) -> _Tensors:
    return {f"{prefix}/{k}": v for k, v in vars(record).items() if v is not None}


def _under(prefix: str, tensors: _Tensors) -> _Tensors:
    start = f"{prefix}/"
    return {k.removeprefix(start): v for k, v in tensors.items() if k.startswith(start)}


def save(matcher: Matcher, fingerprints: Ints | None = None) -> SavedModel:
    """Take a model apart for storage, with the checksums of the images it was trained on."""
    reduction: _Tensors = {}
    for place, fitted in enumerate(matcher.reduction.blocks):
        reduction[f"{place}/offset"] = fitted.offset
        for part, scaling in enumerate(fitted.scalings):
            reduction |= _fields(f"{place}/{part}/scaling", scaling)
            reduction[f"{place}/{part}/projection"] = narrow(fitted.projections[part])
    if matcher.tuned:
        reduction |= {f"net/{name}": tensor for name, tensor in matcher.tuned.tensors.items()}
    ranker: _Tensors = {"prefilter": matcher.prefilter.basis}
    if matcher.ranker.compensation:
        ranker |= _fields("compensation", matcher.ranker.compensation)
    for name, each in matcher.ranker.members.items():
        ranker |= _fields(f"{name}/similarity", each.similarity)
        if each.post_ranking:
            ranker |= _fields(f"{name}/post_ranking", each.post_ranking)
    settings = _Settings(
        format=FORMAT,
        provenance=matcher.provenance,
        blocks=[fitted.block for fitted in matcher.reduction.blocks],
        members={name: each.blocks.tolist() for name, each in matcher.ranker.members.items()},
        representations=matcher.ranker.representations,
        aggregation=matcher.ranker.aggregation,
        dcia=matcher.ranker.dcia,
        calibration=matcher.calibration,
        tuned=matcher.tuned.name if matcher.tuned else None,
        fingerprints=None if fingerprints is None else fingerprints.tolist(),
    )
    return SavedModel(settings.model_dump(mode="json"), _pack(reduction), _pack(ranker))


def training_fingerprints(saved: SavedModel) -> Ints | None:
    """The checksums of a model's training images, or None if it was stored without them."""
    checksums = _Settings.model_validate(saved.settings).fingerprints
    return None if checksums is None else np.array(checksums, np.int64)


def load(saved: SavedModel) -> Matcher:
    """Put a stored model together, unless this installation would describe images differently."""
    if saved.settings.get("format") != FORMAT:
        raise IncompatibleModelError(
            f"The model has format {saved.settings.get('format')}, and this release reads "
            f"format {FORMAT}. Upgrade reidserve."
        )
    settings = _Settings.model_validate(saved.settings)
    if not is_compatible(settings.provenance):
        raise IncompatibleModelError(
            "The model was made with other cue versions or network weights than this "
            "installation has. Run the release that trained it, or train a new model."
        )
    describing = safetensors.load(saved.reduction)
    reduction, net = _load_reduction(settings, describing), _under("net", describing)
    tensors = safetensors.load(saved.ranker)
    members = {}
    for name, blocks in settings.members.items():
        second = _under(f"{name}/post_ranking", tensors)
        members[name] = Member(
            np.array(blocks),
            Similarity(**_under(f"{name}/similarity", tensors)),
            Similarity(**second) if second else None,
        )
    fitted = _under("compensation", tensors)
    compensation = Compensation(**fitted) if fitted else None
    ranker = Ranker(
        members, settings.representations, settings.aggregation, settings.dcia, compensation
    )
    prefilter = Prefilter(ranker.mean_similarity(reduction.shape), tensors["prefilter"])
    tuned = NetWeights(settings.tuned, dict(sorted(net.items()))) if settings.tuned else None
    return Matcher(reduction, ranker, prefilter, settings.calibration, tuned)


def _load_reduction(settings: _Settings, tensors: _Tensors) -> Reduction:
    fitted = []
    for place, block in enumerate(settings.blocks):
        parts = [f"{place}/{part}" for part in range(len(block.parts))]
        scalings = tuple(PartScaling(**_under(f"{part}/scaling", tensors)) for part in parts)
        projections = tuple(tensors[f"{part}/projection"] for part in parts)
        fitted.append(BlockReduction(block, scalings, projections, tensors[f"{place}/offset"]))
    return Reduction(tuple(fitted))
