"""What an operator can set. Each field is read from the variable `REID_<FIELD>`."""

import os
import secrets
import tempfile
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import (
    Field,
    FilePath,
    HttpUrl,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from reidserve.cues.networks.weights import Sources
from reidserve.errors import ReidError

_KB, _MB = 2**10, 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REID_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    data_dir: Path = Path("reid-data")
    database_url: str | None = Field(default=None, repr=False)
    api_key: SecretStr | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    stall_seconds: float = Field(default=30, gt=0, le=86_400)
    # Load balancers keep an idle connection for up to 600 seconds, and must be the ones to end it.
    keep_alive_seconds: PositiveInt = 620

    dinov2_dir: Path | None = None
    research_weights: bool = True
    embedder: FilePath | None = None
    detr_dir: Path | None = None
    detector: FilePath | None = None
    detector_confidence: float | None = Field(default=None, gt=0, lt=1)

    max_image_bytes: PositiveInt = 20 * _MB
    max_image_pixels: PositiveInt = 50_000_000
    max_files: PositiveInt = 1000
    max_frames: PositiveInt = 100
    max_request_bytes: PositiveInt = 256 * _MB
    max_archive_bytes: PositiveInt = 2048 * _MB
    max_archive_entries: PositiveInt = 200_000
    max_video_bytes: PositiveInt = 64 * 1024 * _MB
    max_json_bytes: PositiveInt = 1 * _MB
    max_metadata_bytes: PositiveInt = 16 * _KB
    max_top_k: PositiveInt = 1000
    max_shots: PositiveInt = 64
    max_batch_results: PositiveInt = 20_000
    max_queued_requests: PositiveInt = 32
    max_queued_jobs: PositiveInt = 100

    audit_days: int = Field(default=365, ge=1, le=36_500)

    upload_threads: PositiveInt = 2
    search_threads: PositiveInt = 2
    loaded_models: PositiveInt = 4
    worker: bool = True
    worker_niceness: int = Field(default=10, ge=0, le=19)
    max_job_recoveries: PositiveInt = 5
    lease_seconds: float = Field(default=30, ge=2, le=3600)
    job_stall_seconds: float = Field(default=1800, ge=2, le=604_800)

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: Any) -> Any:
        """Kubernetes sets `REID_PORT=tcp://…` in every pod near a Service that is named `reid`."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, origins: Any) -> list[str]:
        listed = origins.replace(",", " ").split() if isinstance(origins, str) else origins
        return [_origin(address) for address in listed]

    @property
    def sources(self) -> Sources:
        return Sources(
            self.dinov2_dir, self.research_weights, self.embedder, self.detr_dir, self.detector
        )

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    @property
    def resolved_database_url(self) -> str:
        path = self.data_dir.resolve() / "reid.db"
        return self.database_url or f"sqlite:///{quote(str(path))}"


def _origin(address: str) -> str:
    """An origin as browsers write it: in lower case, with no default port and no slash."""
    url = HttpUrl(address)
    if url.path != "/" or url.query or url.fragment or url.username or "*" in address:
        raise ValueError(f"{address!r} is no origin. Write each as https://HOST[:PORT]")
    return str(url).removesuffix("/")


def read_settings(**options: Any) -> Settings:
    """The settings in the environment, overridden by those options that are not None."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"REID_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()
        )
        raise ReidError(f"A setting is not valid. {'; '.join(faults)}.") from None


def find_api_key(settings: Settings) -> str:
    """The key that is set, or else the one in the data folder."""
    if settings.api_key is not None:
        return settings.api_key.get_secret_value()
    key = settings.key_file.read_text().strip() if settings.key_file.exists() else ""
    if not key:
        raise ReidError(
            f"There is no API key in {settings.key_file}. Wait until `reid serve` has made one, "
            "or name the server's data folder, or set REID_API_KEY."
        )
    return key


def new_api_key() -> str:
    return f"reid_{secrets.token_urlsafe(32)}"


def make_key_file(settings: Settings) -> None:
    """Make the API key, unless there is one or one is set."""
    if settings.api_key is not None or settings.key_file.exists():
        return
    # A temporary file is created private, and linking it means that no crash leaves half a key.
    with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as draft:
        print(new_api_key(), file=draft, flush=True)
        os.fsync(draft.fileno())
        settings.key_file.hardlink_to(draft.name)
