"""The weight files behind the learned cues: where they lie, their hashes and their terms."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from reidserve.errors import WeightsUnavailableError
from reidserve.host.caches import cache_folder
from reidserve.resources import MODELS

DINOV2_REPOSITORY = "facebook/dinov2-small"
DINOV2_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_DINOV2_FILE = "model.safetensors"


def file_sha256(path: Path) -> str:
    """A file's hash. It is computed again only when the file has changed."""
    found = path.stat()
    return _sha256(path, (found.st_ino, found.st_size, found.st_ctime_ns))


@lru_cache
def _sha256(path: Path, version: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Weights:
    """One weight file."""

    name: str
    terms: str
    research_only: bool = False
    pinned_sha256: str | None = None
    """Given for a file that is downloaded; a shipped file is hashed where it lies."""

    @property
    def shipped_path(self) -> Path:
        return MODELS / f"{self.name}.safetensors"

    @property
    def sha256(self) -> str:
        return self.pinned_sha256 or file_sha256(self.shipped_path)


DINOV2 = Weights(
    "dinov2-small",
    "Apache-2.0",
    pinned_sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
DDN = Weights("ddn", "Apache-2.0")
FUSION_NET, ADAPTED_DINOV2 = (
    Weights(name, "Research only: trained on Market-1501", research_only=True)
    for name in ("fusion_net", "adapted_dinov2")
)


@dataclass(frozen=True)
class Sources:
    """Which networks an installation has and may use."""

    dinov2_dir: Path | None = None
    research_weights: bool = True
    embedder: Path | None = None
    """The operator's own ONNX model."""


def dinov2_file(folder: Path | None) -> Path:
    """DINOv2's weights, from `folder` if one is named, else from the Hugging Face cache or hub."""
    url = f"https://huggingface.co/{DINOV2_REPOSITORY}/resolve/{DINOV2_REVISION}/{_DINOV2_FILE}"
    remedy = f"Download {url} into a folder and set REID_DINOV2_DIR to that folder."
    try:
        path = _downloaded_dinov2() if folder is None else folder / _DINOV2_FILE
        found = file_sha256(path)
    except Exception as error:  # The hub client raises from several unrelated families.
        raise WeightsUnavailableError(
            f"The weights of {DINOV2_REPOSITORY} cannot be had ({error}). {remedy}"
        ) from error
    if found != DINOV2.sha256:
        raise WeightsUnavailableError(
            f"{path} is incomplete, or not the pinned revision of {DINOV2_REPOSITORY}. {remedy}"
        )
    return path


def _downloaded_dinov2() -> Path:
    import huggingface_hub as hub  # Here, since the settings import this module.

    cached = hub.try_to_load_from_cache(DINOV2_REPOSITORY, _DINOV2_FILE, revision=DINOV2_REVISION)
    if isinstance(cached, str):
        return Path(cached)
    folder = cache_folder(Path(hub.constants.HF_HUB_CACHE))
    return Path(
        hub.hf_hub_download(
            DINOV2_REPOSITORY, _DINOV2_FILE, revision=DINOV2_REVISION, cache_dir=folder
        )
    )
