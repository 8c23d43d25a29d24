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
DETR_REPOSITORY = "facebook/detr-resnet-50"
DETR_REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
_HUB_FILE = "model.safetensors"


@dataclass(frozen=True)
class Sources:
    """Which networks an installation has and may use."""

    dinov2_dir: Path | None = None
    research_weights: bool = True
    embedder: Path | None = None
    """The operator's own ONNX model."""
    detr_dir: Path | None = None
    detector: Path | None = None
    """The operator's own ONNX detector."""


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
    folder = sources.dinov2_dir
    return _published(DINOV2_REPOSITORY, DINOV2_REVISION, sha256, folder, "REID_DINOV2_DIR")


def detr_file(sources: Sources, sha256: str) -> Path:
    """DETR's weights, from the operator's folder or else from the Hugging Face cache or hub."""
    return _published(DETR_REPOSITORY, DETR_REVISION, sha256, sources.detr_dir, "REID_DETR_DIR")


def _published(
    repository: str, revision: str, sha256: str, folder: Path | None, setting: str
) -> Path:
    url = f"https://huggingface.co/{repository}/resolve/{revision}/{_HUB_FILE}"
    remedy = f"Download {url} into a folder and set {setting} to that folder."
    try:
        path = folder / _HUB_FILE if folder else _downloaded(repository, revision)
        found = file_sha256(path)
    except Exception as error:  # The hub client raises from several unrelated families.
        raise WeightsUnavailableError(
            f"The weights of {repository} cannot be had ({error}). {remedy}"
        ) from error
    if found != sha256:
        raise WeightsUnavailableError(
            f"{path} is incomplete, or not the pinned revision of {repository}. {remedy}"
        )
    return path


def _downloaded(repository: str, revision: str) -> Path:
    # Here, since the settings import this module.
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's layout is documented, and the client that would look there is slow to import.
    folder = Path(HF_HUB_CACHE)
    cached = folder / f"models--{repository.replace('/', '--')}/snapshots" / revision / _HUB_FILE
    if os.path.isfile(cached):  # noqa: PTH113 (`Path.is_file` raises in an unreadable folder)
        return cached
    return Path(
        hub.hf_hub_download(
            repository, _HUB_FILE, revision=revision, cache_dir=cache_folder(folder)
        )
    )
