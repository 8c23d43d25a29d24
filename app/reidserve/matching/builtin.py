"""The models that ship with the package, so that a gallery is searchable before any training."""

import json
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path

from reidserve.matching.matcher import Matcher
from reidserve.matching.saving import SavedModel, load
from reidserve.resources import MODELS

GENERIC = "generic-2"
APACHE = "apache-1"
_EARLIER = ("generic-1", "untrained-1")
"""No new gallery gets these, but those that have one keep it."""


def read_folder(folder: Path) -> Matcher:
    """The model in a folder that a recipe wrote."""
    return load(
        SavedModel(
            json.loads((folder / "settings.json").read_bytes()),
            (folder / "reduction.safetensors").read_bytes(),
            (folder / "ranker.safetensors").read_bytes(),
        )
    )


BUILTIN: Mapping[str, Callable[[], Matcher]] = {
    name: partial(read_folder, MODELS / name) for name in (GENERIC, APACHE, *_EARLIER)
}


@cache
def descriptors_of(model_id: str) -> frozenset[str]:
    """What a built-in model reads of an image."""
    return BUILTIN[model_id]().reduction.descriptors


def day_one_model(research_weights: bool) -> str:
    """The id of the model that a new gallery gets."""
    return GENERIC if research_weights else APACHE
