"""The models that ship with the package, so that a gallery is searchable before any training."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from reidserve.matching.matcher import Matcher
from reidserve.matching.saving import SavedModel, load
from reidserve.resources import MODELS

GENERIC = "generic-1"
UNTRAINED = "untrained-1"


def write_folder(saved: SavedModel, folder: Path) -> None:
    """Lay a model out as the shipped ones are."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(saved.settings, indent=1) + "\n", "utf-8")
    (folder / "reduction.safetensors").write_bytes(saved.reduction)
    (folder / "ranker.safetensors").write_bytes(saved.ranker)


def read_folder(folder: Path) -> Matcher:
    """The model that `write_folder` wrote."""
    return load(
        SavedModel(
            json.loads((folder / "settings.json").read_bytes()),
            (folder / "reduction.safetensors").read_bytes(),
            (folder / "ranker.safetensors").read_bytes(),
        )
    )


BUILTIN: Mapping[str, Callable[[], Matcher]] = {
    name: partial(read_folder, MODELS / name) for name in (GENERIC, UNTRAINED)
}


def day_one_model(research_weights: bool) -> str:
    """The id of the model that a new gallery gets."""
    return GENERIC if research_weights else UNTRAINED
