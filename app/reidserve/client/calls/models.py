"""Calls that train, switch, evaluate, export and import models."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from reidserve.client import results
from reidserve.client.calls.base import FilePath, as_list, gallery_route
from reidserve.client.calls.galleries import GalleryCalls
from reidserve.client.connection import route
from reidserve.client.saving import new_file
from reidserve.errors import ReidError


class ModelCalls(GalleryCalls):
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
            "galleries": as_list(galleries),
            "preset": preset,
            "activate_on": as_list(activate_on),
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
        return self._start("PUT", gallery_route(gallery, "model"), json={"model_id": model_id})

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

    def export_model(self, model_id: str, path: FilePath, *, overwrite: bool = False) -> None:
        with new_file(Path(path), overwrite) as file:
            self._send("GET", route("models", model_id, "export"), sink=file)

    def import_model(self, path: FilePath) -> results.Model:
        """Add an exported model. The same file always gets the same id. No gallery is switched."""
        return self._post_file(results.Model, route("models", "imports"), path)
