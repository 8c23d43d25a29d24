"""One method for each call of the API."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack
from uuid import uuid4

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from reidserve.actions import Action
from reidserve.client import results
from reidserve.client.connection import Connection, ServiceError, escaped, route
from reidserve.client.forms import (
    Box,
    Labels,
    Picture,
    Pictures,
    SearchOptions,
    UploadLabels,
    file_parts,
    form_fields,
)
from reidserve.client.saving import new_file
from reidserve.datasets.importing.batches import Summary
from reidserve.datasets.importing.options import LabelSource, MoreOptions
from reidserve.datasets.records import ImageLabels
from reidserve.errors import ReidError
from reidserve.imaging.boxes import BoxFormat
from reidserve.progress import Progress, silent
from reidserve.roles import Role

Record = TypeVar("Record")
FilePath = str | PathLike[str]

_POLL_SECONDS = 0.2
_PAGE_SIZE = 1000
"""The most items that a page holds, and the most keys that a lookup takes."""


class Client(Connection):
    """A connection to one server, which threads may share.

    A call is sent again up to `retries` times if the connection fails and repeating it is safe,
    and for up to `busy_seconds` while the server's queue is full.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.http.close()

    def check_health(self) -> None:
        """Raise unless the server is running."""
        self._send("GET", "/healthz")

    def check_ready(self) -> None:
        """Raise, with the reason, unless the server is ready to search at full speed."""
        self._send("GET", "/readyz")

    # Galleries

    def galleries(self, *, newest_first: bool = False) -> Iterator[results.Gallery]:
        return self._list(results.Gallery, route("galleries"), newest_first)

    def create_gallery(self, name: str) -> results.Gallery:
        """Create a gallery. One that exists is returned unchanged."""
        return self._call(results.Gallery, "PUT", _in(name))

    def gallery(self, name: str) -> results.Gallery:
        return self._call(results.Gallery, "GET", _in(name))

    def census(self, gallery: str) -> results.Census:
        return self._call(results.Census, "GET", _in(gallery, "census"))

    def set_retention(self, gallery: str, days: int | None) -> results.Gallery:
        """Have images erased once they have been stored this long. None keeps them for ever."""
        return self._call(results.Gallery, "PUT", _in(gallery, "retention"), json={"days": days})

    def expiry(self) -> results.Expiry:
        """Whether a jump of the server's clock has paused the expiry of images and of the log."""
        return self._call(results.Expiry, "GET", route("expiry"))

    def resume_expiry(self) -> results.Expiry:
        """Confirm that the server's clock is right. What is due by it is then erased."""
        return self._call(results.Expiry, "POST", route("expiry", "resume"))

    def delete_gallery(self, name: str) -> results.Erasure | None:
        """Delete a gallery with its images. None if it is gone but the answer was lost."""
        return self._erase(_in(name))

    # Images

    def upload(
        self,
        gallery: str,
        pictures: Pictures,
        *,
        boxes: Sequence[Box | None] = (),
        upload_key: str | Sequence[str | None] | None = None,
        **labels: Unpack[UploadLabels],
    ) -> list[results.Receipt]:
        """Add images in one request. A crop without a key gets a random one, for the retries."""
        files = file_parts(pictures)
        if upload_key is None:
            upload_key = [None] * max(len(files), len(boxes))
        given = [upload_key] if isinstance(upload_key, str) else upload_key
        data = form_fields(boxes, upload_key=[key or uuid4().hex for key in given], **labels)
        path = _in(gallery, "images")
        return self._call(results.Receipts, "POST", path, files=files, data=data).items

    def stored_ids(self, gallery: str, upload_keys: Iterable[str]) -> dict[str, str]:
        """The image of each key that the gallery holds."""
        path, keys, ids = _in(gallery, "images", "lookup"), iter(upload_keys), {}
        while some := list(islice(keys, _PAGE_SIZE)):
            ids.update(self._call(results.StoredKeys, "POST", path, json={"upload_keys": some}).ids)
        return ids

    def images(
        self,
        gallery: str,
        *,
        identity: str | None = None,
        camera: str | None = None,
        external_id: str | None = None,
        unlabelled: bool = False,
        newest_first: bool = False,
    ) -> Iterator[results.Image]:
        labels = {"identity": identity, "camera": camera, "external_id": external_id}
        path = _in(gallery, "images")
        return self._list(results.Image, path, newest_first, unlabelled=unlabelled, **labels)

    def image(self, gallery: str, image_id: str) -> results.Image:
        return self._call(results.Image, "GET", _in(gallery, "images", image_id))

    def content(self, gallery: str, image_id: str) -> bytes:
        """The file as it was uploaded."""
        return self._send("GET", _in(gallery, "images", image_id, "content")).content

    def thumbnail(self, gallery: str, image_id: str) -> bytes:
        """A small upright JPEG file."""
        return self._send("GET", _in(gallery, "images", image_id, "thumbnail")).content

    def relabel(self, gallery: str, image_id: str, **labels: Unpack[Labels]) -> results.Image:
        """Change an image's labels. One that is left out stays, and None clears one."""
        path = _in(gallery, "images", image_id)
        return self._call(results.Image, "PATCH", path, json=to_jsonable_python(labels))

    def delete_image(self, gallery: str, image_id: str) -> None:
        self._send("DELETE", _in(gallery, "images", image_id))

    # People

    def identities(
        self, gallery: str, *, contains: str | None = None, newest_first: bool = False
    ) -> Iterator[results.Identity]:
        path = _in(gallery, "identities")
        return self._list(results.Identity, path, newest_first, contains=contains)

    def identity(self, gallery: str, name: str) -> results.Identity:
        return self._call(results.Identity, "GET", _person(gallery, name))

    def rename_identity(self, gallery: str, name: str, new_name: str) -> results.Identity:
        """Rename a person. If the new name is taken, the two people merge."""
        path, body = _person(gallery, name), {"name": new_name}
        return self._call(results.Identity, "PATCH", path, json=body, repeatable=False)

    def erase_identity(self, gallery: str, name: str) -> results.Erasure | None:
        """Delete a person with their images. None if they are gone but the answer was lost."""
        return self._erase(_person(gallery, name))

    # Search and feedback

    def search(
        self,
        gallery: str,
        shots: "Pictures | None" = None,
        *,
        image_id: str | None = None,
        boxes: Sequence[Box | None] = (),
        **options: Unpack[SearchOptions],
    ) -> results.Answer:
        """Rank a gallery for shots of one person, or for a stored image."""
        files, data = file_parts(shots), form_fields(boxes, image_id=image_id, **options)
        return self._call(results.Answer, "POST", _in(gallery, "search"), files=files, data=data)

    def search_batch(
        self,
        gallery: str,
        probes: Pictures,
        *,
        boxes: Sequence[Box | None] = (),
        **options: Unpack[SearchOptions],
    ) -> list[results.Outcome]:
        """Rank a gallery for each picture or box by itself. A bad file gets an `error`."""
        files, data = file_parts(probes), form_fields(boxes, **options)
        path = _in(gallery, "search", "batch")
        return self._call(results.Outcomes, "POST", path, files=files, data=data).items

    def verify(
        self,
        *pictures: Picture,
        boxes: Sequence[Box | None] = (),
        box_format: BoxFormat | None = None,
        gallery: str | None = None,
        model_id: str | None = None,
        false_match_rate: float | None = None,
    ) -> results.Verification:
        """Say whether two pictures, or two boxes of one frame, show one person."""
        data = form_fields(gallery=gallery, model_id=model_id, false_match_rate=false_match_rate)
        data |= form_fields(boxes, box_format=box_format)
        files = file_parts(pictures)
        return self._call(results.Verification, "POST", route("verify"), files=files, data=data)

    def confirm(
        self,
        gallery: str,
        result_id: str,
        probe: "Picture | None" = None,
        *,
        image_id: str | None = None,
        box: Box | None = None,
        box_format: BoxFormat | None = None,
        move: bool = False,
        upload_key: str | None = None,
        **labels: Unpack[Labels],
    ) -> results.Confirmation:
        """Store the probe, or take a stored one, and give it and the result one identity."""
        if files := file_parts(probe):
            upload_key = upload_key or uuid4().hex
        data = form_fields(result_id=result_id, image_id=image_id, move=move, upload_key=upload_key)
        data |= form_fields([] if box is None else [box], box_format=box_format, **labels)
        path = _in(gallery, "confirmations")
        return self._call(results.Confirmation, "POST", path, files=files, data=data)

    def confirmations(
        self, gallery: str, *, newest_first: bool = False
    ) -> Iterator[results.Confirmation]:
        path = _in(gallery, "confirmations")
        return self._list(results.Confirmation, path, newest_first)

    def undo(self, gallery: str, confirmation_id: str) -> None:
        self._send("DELETE", _in(gallery, "confirmations", confirmation_id))

    # Models

    def train(
        self,
        galleries: str | Sequence[str],
        preset: str = "default",
        activate_on: str | Sequence[str] = (),
        *,
        shared_identities: bool = False,
        force: bool = False,
        fine_tune: bool = False,
    ) -> str:
        """Start training, and return the job's id."""
        body = {
            "galleries": _names(galleries),
            "preset": preset,
            "activate_on": _names(activate_on),
            "shared_identities": shared_identities,
            "force": force,
            "fine_tune": fine_tune,
        }
        return self._start("POST", route("models"), json=body)

    def models(self, *, newest_first: bool = False) -> Iterator[results.Model]:
        return self._list(results.Model, route("models"), newest_first)

    def model(self, model_id: str) -> results.ModelWithPeople:
        return self._call(results.ModelWithPeople, "GET", route("models", model_id))

    def delete_model(self, model_id: str) -> None:
        """Erase a model that serves no gallery, and the descriptors that only it could use."""
        self._send("DELETE", route("models", model_id))

    def switch(self, gallery: str, model_id: str) -> str:
        """Start moving a gallery to a model, and return the job's id."""
        return self._start("PUT", _in(gallery, "model"), json={"model_id": model_id})

    def rollback(self, gallery: str) -> str:
        """Start moving a gallery to the model that it last left, and return the job's id."""
        if previous := self.gallery(gallery).previous_model_id:
            return self.switch(gallery, previous)
        raise ReidError(f"Gallery {gallery!r} has never switched, so it has no model to return to.")

    def evaluate(self, gallery: str, preset: str = "default", splits: int = 10) -> str:
        """Start an evaluation, and return the job's id."""
        body = {"gallery": gallery, "preset": preset, "splits": splits}
        return self._start("POST", route("evaluations"), json=body)

    def evaluation(self, job_id: str) -> results.Report:
        return self._call(results.Report, "GET", route("evaluations", job_id))

    def evaluation_html(self, job_id: str) -> str:
        return self._send("GET", route("evaluations", job_id, "report.html")).text

    # Archives

    def import_archive(
        self,
        gallery: str,
        path: FilePath,
        labels: LabelSource = "auto",
        time_format: str | None = None,
        **options: Unpack[MoreOptions],
    ) -> str:
        """Hand a zip or tar to the server to import, and return the job's id."""
        data = form_fields(labels=labels, time_format=time_format, **options)
        address = _in(gallery, "imports")
        return self._post_file(results.Accepted, address, path, data=data, repeatable=False).job_id

    def try_archive(
        self,
        gallery: str,
        path: FilePath,
        labels: LabelSource = "auto",
        time_format: str | None = None,
        **options: Unpack[MoreOptions],
    ) -> Summary:
        """A dry run of `import_archive`, which stores nothing."""
        data = form_fields(labels=labels, time_format=time_format, **options)
        return self._post_file(Summary, _in(gallery, "imports", "dry-run"), path, data=data)

    def compare_labels(
        self,
        gallery: str,
        images: Sequence[ImageLabels],
        fields: Sequence[str],
        *,
        relabel: bool = False,
    ) -> dict[str, ImageLabels]:
        """By upload key, the stored labels that differ in `fields`. `relabel` corrects them."""
        body = to_jsonable_python({"images": images, "fields": fields, "relabel": relabel})
        path = _in(gallery, "imports", "labels")
        differing = self._call(results.OtherLabels, "POST", path, json=body).differing
        return {key: ImageLabels(**dict(labels)) for key, labels in differing.items()}

    def import_summary(self, gallery: str, job_id: str) -> Summary:
        return self._call(Summary, "GET", _in(gallery, "imports", job_id))

    def export_gallery(self, gallery: str, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a tar that an import reads back whole."""
        with new_file(Path(path), overwrite) as file:
            self._send("GET", _in(gallery, "export"), sink=file)

    def export_model(self, model_id: str, path: FilePath, *, overwrite: bool = False) -> None:
        with new_file(Path(path), overwrite) as file:
            self._send("GET", route("models", model_id, "export"), sink=file)

    def import_model(self, path: FilePath) -> results.Model:
        """Add an exported model. The same file always gets the same id. No gallery is switched."""
        return self._post_file(results.Model, route("models", "imports"), path)

    # Jobs

    def jobs(
        self,
        *,
        state: results.JobState | None = None,
        kind: str | None = None,
        newest_first: bool = False,
    ) -> Iterator[results.Job]:
        return self._list(results.Job, route("jobs"), newest_first, state=state, kind=kind)

    def job(self, job_id: str) -> results.Job:
        return self._call(results.Job, "GET", route("jobs", job_id))

    def cancel(self, job_id: str) -> results.Job:
        return self._call(results.Job, "POST", route("jobs", job_id, "cancel"))

    def wait(
        self, job_id: str, progress: Progress = silent, timeout: float | None = None
    ) -> results.Job:
        """Wait for a job to succeed. Raise if it fails, is cancelled or outlasts `timeout`."""
        start = time.monotonic()
        while (job := self.job(job_id)).state in ("queued", "running"):
            progress(job.stage, job.progress)
            if timeout is not None and time.monotonic() - start >= timeout:
                raise ServiceError(f"Job {job_id} is still {job.state} after {timeout:g} seconds.")
            time.sleep(_POLL_SECONDS)
        if job.state != "succeeded":
            raise ServiceError(job.error or f"Job {job_id} was {job.state}.")
        return job

    # Keys and the audit log

    def create_key(
        self, name: str, role: Role = "search", galleries: str | Sequence[str] | None = None
    ) -> results.NewKey:
        """Create a key, by default for all galleries. Its `secret` is shown only this once."""
        limit = None if galleries is None else _names(galleries)
        body = {"name": name, "role": role, "galleries": limit}
        return self._call(results.NewKey, "POST", route("keys"), json=body, repeatable=False)

    def keys(self, *, newest_first: bool = False) -> Iterator[results.Key]:
        return self._list(results.Key, route("keys"), newest_first)

    def revoke_key(self, key_id: str) -> None:
        self._send("DELETE", route("keys", key_id))

    def rights(self) -> results.Rights:
        """What this client's key may do."""
        return self._call(results.Rights, "GET", route("keys", "current"))

    def audit(
        self,
        *,
        action: Action | None = None,
        actor: str | None = None,
        gallery: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        newest_first: bool = False,
    ) -> Iterator[results.AuditEntry]:
        filters = {"action": action, "actor": actor, "gallery": gallery}
        filters |= to_jsonable_python({"since": since, "before": before})
        return self._list(results.AuditEntry, route("audit"), newest_first, **filters)

    def _call(self, record_type: type[Record], method: str, path: str, **options: Any) -> Record:
        return _parsed(record_type, self._send(method, path, **options))

    def _post_file(
        self, record_type: type[Record], path: str, file: FilePath, **options: Any
    ) -> Record:
        with Path(file).open("rb") as stream:
            return self._call(
                record_type, "POST", path, files={"file": ("archive", stream)}, **options
            )

    def _erase(self, path: str) -> results.Erasure | None:
        response = self._send("DELETE", path)
        return _parsed(results.Erasure, response) if response.is_success else None

    def _start(self, method: str, path: str, **options: Any) -> str:
        """Start a job. A retry could start a second, so only an unsent request is retried."""
        return self._call(results.Accepted, method, path, repeatable=False, **options).job_id

    def _list(
        self, record_type: type[Record], path: str, newest_first: bool, **filters: object
    ) -> Iterator[Record]:
        params = {name: value for name, value in filters.items() if value is not None}
        params |= {"limit": _PAGE_SIZE, "order": "newest" if newest_first else "oldest"}
        while True:
            page = self._call(results.Page[record_type], "GET", path, params=params)  # type: ignore[valid-type]
            yield from page.items
            if page.next_cursor is None:
                return
            params["cursor"] = page.next_cursor


def _parsed(record_type: type[Record], response: httpx.Response) -> Record:
    try:
        return TypeAdapter(record_type).validate_json(response.content)
    except ValidationError as error:
        raise ServiceError(
            f"{response.url} did not answer as reidserve does. "
            "Check the address, and that client and server are of one release."
        ) from error


def _names(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _in(gallery: str, *rest: str) -> str:
    return route("galleries", gallery, *rest)


def _person(gallery: str, name: str) -> str:
    return f"{_in(gallery, 'identities')}/{escaped(name)}"
