"""Finding weight files, and checking them against their hashes."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from reidserve.errors import WeightsUnavailableError
from reidserve.host.caches import cache_folder
from reidserve.resources import MODELS

DINOV2_REPOSITORY = "facebook/dinov2-small"
DINOV2_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_DINOV2_FILE = "model.safetensors"


@dataclass(frozen=True)
class Sources:
    """Which networks an installation has and may use."""

    dinov2_dir: Path | None = None
    research_weights: bool = True
    embedder: Path | None = None
    """The operator's own ONNX model."""


Locate = Callable[[Sources, str], Path]
"""Gives the file that has a SHA-256, or raises `WeightsUnavailableError` with the remedy."""


def file_sha256(path: Path) -> str:
    """A file's hash. It is computed again only when the file has changed."""
    found = path.stat()
    return _sha256(path, (found.st_ino, found.st_size, found.st_ctime_ns))


@lru_cache
def _sha256(path: Path, version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def shipped(name: str) -> Locate:
    """Locates a file of the package's `models` folder."""

    def locate(_: Sources, sha256: str) -> Path:
        path = MODELS / name
        if not path.is_file() or file_sha256(path) != sha256:
            raise WeightsUnavailableError(f"{path} is missing or changed. Install reidserve again.")
        return path

    return locate


def embedder_file(sources: Sources, sha256: str) -> Path:
    """The operator's ONNX file, if it is the one with this hash."""
    if sources.embedder is None or file_sha256(sources.embedder) != sha256:
        raise WeightsUnavailableError(
            f"This model uses the ONNX embedder with SHA-256 {sha256}. Set "
            "REID_EMBEDDER to that file, or switch the gallery to another model."
        )
    return sources.embedder


def dinov2_file(sources: Sources, sha256: str) -> Path:
    """DINOv2's weights, from the operator's folder or else from the Hugging Face cache or hub."""
    url = f"https://huggingface.co/{DINOV2_REPOSITORY}/resolve/{DINOV2_REVISION}/{_DINOV2_FILE}"
    remedy = f"Download {url} into a folder and set REID_DINOV2_DIR to that folder."
    try:
        path = sources.dinov2_dir / _DINOV2_FILE if sources.dinov2_dir else _downloaded_dinov2()
        found = file_sha256(path)
    except Exception as error:  # The hub client raises from several unrelated families.
        raise WeightsUnavailableError(
            f"The weights of {DINOV2_REPOSITORY} cannot be had ({error}). {remedy}"
        ) from error
    if found != sha256:
        raise WeightsUnavailableError(
            f"{path} is incomplete, or not the pinned revision of {DINOV2_REPOSITORY}. {remedy}"
        )
    return path


def _downloaded_dinov2() -> Path:
    # Here, since the settings import this module.
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's layout is documented, and the client that would look there is slow to import.
    folder, repository = Path(HF_HUB_CACHE), DINOV2_REPOSITORY.replace("/", "--")
    cached = folder / f"models--{repository}" / "snapshots" / DINOV2_REVISION / _DINOV2_FILE
    if os.path.isfile(cached):  # noqa: PTH113 (`Path.is_file` raises in an unreadable folder)
        return cached
    return Path(
        hub.hf_hub_download(
            DINOV2_REPOSITORY,
            _DINOV2_FILE,
            revision=DINOV2_REVISION,
            cache_dir=cache_folder(folder),
        )
    )
