"""What some descriptors were made with: the versions of their code, and their networks' weights."""

from collections.abc import Iterable, Mapping
from typing import Any

from reidserve.cues.descriptors import descriptor

_HASHED_TEXT = {
    "adapted_dinov2": "Research only: trained on Market-1501",
    "ddn": "Apache-2.0",
    "dinov2-small": "Apache-2.0",
    "embedder": "The operator's own",
    "fusion_net": "Research only: trained on Market-1501",
}
"""Constants in the ids of stored vectors, which version 0.1 took from these networks' terms. They
are shown to nobody. Never edit them or add to them: a network's terms are in its row."""


def provenance(names: Iterable[str]) -> dict[str, Any]:
    """The versions of these descriptors, and the hashes and terms of the weights behind them."""
    used = {name: descriptor(name) for name in sorted(names)}
    networks = [network for each in used.values() for network in each.networks]
    return {
        "cues": {name: each.version for name, each in used.items()},
        "weights": {each.id: {"sha256": each.sha256, "terms": each.terms} for each in networks},
    }


def _without_terms(record: Mapping[str, Any]) -> dict[str, Any]:
    weights = {
        name: {"sha256": each["sha256"]}
        | ({"terms": _HASHED_TEXT[name]} if name in _HASHED_TEXT else {})
        for name, each in record["weights"].items()
    }
    return {"cues": record["cues"], "weights": weights}


def identity_text(names: Iterable[str]) -> str:
    """A text that changes with these descriptors' versions and weights, and with nothing else."""
    return repr(_without_terms(provenance(names)))


def is_compatible(recorded: Mapping[str, Any]) -> bool:
    """Whether this installation has the versions and weights of a stored `provenance`."""
    try:
        return _without_terms(provenance(recorded["cues"])) == _without_terms(recorded)
    except KeyError:
        return False
