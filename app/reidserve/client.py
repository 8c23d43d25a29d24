"""A client for a running service. It loads none of the numerical libraries."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from reidserve.errors import ReidError
from reidserve.progress import Progress, silent

_POLL_SECONDS = 0.2


class ServiceError(ReidError):
    """The service could not be reached, refused a call, or did not complete a job."""


class Gallery(BaseModel):
    name: str
    image_count: int
    model_id: str


class Receipt(BaseModel):
    filename: str
    id: str | None = None
    error: str | None = None


class Result(BaseModel):
    rank: int
    image_id: str
    identity: str | None
    camera: str | None
    score: float
    probability: float | None
    match: bool | None


class Answer(BaseModel):
    model_id: str
    decision: str
    results: list[Result]


class Job(BaseModel):
    id: str
    state: str
    stage: str
    progress: float
    model_id: str | None
    error: str | None


class Client:
    """Files are given as a mapping from name to content."""

    def __init__(self, url: str, api_key: str) -> None:
        # An upload or a first search takes as long as it takes, so only connecting is timed.
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {api_key}"},
            timeout=httpx.Timeout(None, connect=10),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def create_gallery(self, name: str) -> Gallery:
        return Gallery(**self._call("PUT", _gallery_path(name)).json())

    def gallery(self, name: str) -> Gallery:
        return Gallery(**self._call("GET", _gallery_path(name)).json())

    def upload(
        self, gallery: str, files: Mapping[str, bytes], **labels: str | Sequence[str]
    ) -> list[Receipt]:
        """Add images. Each label is one value for all the files, or one for each."""
        path = f"{_gallery_path(gallery)}/images"
        response = self._call("POST", path, files=_parts(files), data=labels)
        return [Receipt(**item) for item in response.json()["items"]]

    def search(
        self, gallery: str, shots: Mapping[str, bytes], **options: int | str | Sequence[str]
    ) -> Answer:
        """Rank a gallery for shots of one person. Options are `top_k`, filters and `group_by`."""
        path = f"{_gallery_path(gallery)}/search"
        return Answer(**self._call("POST", path, files=_parts(shots), data=options).json())

    def train(
        self, galleries: Sequence[str], preset: str = "default", activate_on: Sequence[str] = ()
    ) -> str:
        """Start training, and return the job's id."""
        body = {"galleries": galleries, "preset": preset, "activate_on": activate_on}
        return str(self._call("POST", "/v1/models", json=body).json()["job_id"])

    def switch(self, gallery: str, model_id: str) -> str:
        """Start moving a gallery to a model, and return the job's id."""
        response = self._call("PUT", f"{_gallery_path(gallery)}/model", json={"model_id": model_id})
        return str(response.json()["job_id"])

    def job(self, job_id: str) -> Job:
        return Job(**self._call("GET", f"/v1/jobs/{job_id}").json())

    def wait(self, job_id: str, progress: Progress = silent) -> Job:
        """Wait for a job to succeed. If it fails or is cancelled, raise."""
        while (job := self.job(job_id)).state in ("queued", "running"):
            progress(job.stage, job.progress)
            time.sleep(_POLL_SECONDS)
        if job.state != "succeeded":
            raise ServiceError(job.error or f"Job {job_id} was {job.state}.")
        return job

    def _call(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self.http.request(method, path, **options)
        except httpx.TransportError as error:
            raise ServiceError(
                f"{self.http.base_url} did not answer ({error}). Is `reid serve` running there?"
            ) from error
        if response.is_success:
            return response
        if response.headers.get("content-type") == "application/problem+json":
            raise ServiceError(response.json()["detail"])
        raise ServiceError(f"{response.url} answered {response.status_code}. Check the address.")


def _gallery_path(name: str) -> str:
    return f"/v1/galleries/{quote(name, safe='')}"


def _parts(files: Mapping[str, bytes]) -> list[tuple[str, tuple[str, bytes]]]:
    return [("files", file) for file in files.items()]
