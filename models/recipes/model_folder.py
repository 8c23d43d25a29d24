"""Writing a built-in model, for `reidserve.matching.builtin` to read."""

import json
from pathlib import Path

from reidserve.matching.saving import SavedModel


def write_folder(saved: SavedModel, folder: Path) -> None:
    """Lay a model out as the shipped ones are."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(saved.settings, indent=1) + "\n", "utf-8")
    (folder / "reduction.safetensors").write_bytes(saved.reduction)
    (folder / "ranker.safetensors").write_bytes(saved.ranker)
