"""The paths of the migrations and weights that ship with the code."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1]
"""A wheel carries the folders inside the package; a checkout has them at its top."""

MIGRATIONS = _ROOT / "migrations"
MODELS = _ROOT / "models"
