"""Calls that import and export archives of images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from pydantic_core import to_jsonable_python

from reidserve.client import results
from reidserve.client.calls.base import Calls, FilePath, gallery_route
from reidserve.client.forms import (
    form_fields,
)
from reidserve.client.saving import new_file
from reidserve.datasets.importing.batches import Summary
from reidserve.datasets.importing.options import LabelSource, MoreOptions
from reidserve.datasets.records import ImageLabels


class ArchiveCalls(Calls):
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
        address = gallery_route(gallery, "imports")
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
        return self._post_file(
            Summary, gallery_route(gallery, "imports", "dry-run"), path, data=data
        )

    def compare_labels(
        self,
        gallery: str,
        images: Sequence[ImageLabels],
        fields: Sequence[str],
        *,
        relabel: bool = False,
    ) -> dict[str, ImageLabels]:
        """By upload key, the stored labels that differ in `fields`. `relabel` corrects them."""
        given = [to_jsonable_python(each, exclude={"cut_from"}) for each in images]
        body = {"images": given, "fields": list(fields), "relabel": relabel}
        path = gallery_route(gallery, "imports", "labels")
        differing = self._call(results.OtherLabels, "POST", path, json=body).differing
        return {key: ImageLabels(**dict(labels)) for key, labels in differing.items()}

    def import_summary(self, gallery: str, job_id: str) -> Summary:
        return self._call(Summary, "GET", gallery_route(gallery, "imports", job_id))

    def export_gallery(self, gallery: str, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a tar that an import reads back whole."""
        with new_file(Path(path), overwrite) as file:
            self._send("GET", gallery_route(gallery, "export"), sink=file)
