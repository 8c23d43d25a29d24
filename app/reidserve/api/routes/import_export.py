"""Import and export, of galleries and of models."""

from itertools import chain
from typing import Annotated
from urllib.parse import quote

from fastapi import File, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field

from reidserve.api.inputs.forms import ModelFile
from reidserve.api.inputs.json_bodies import GivenLabels
from reidserve.api.inputs.parameters import GalleryName
from reidserve.api.permissions import ADMIN, SERVER_ADMIN, WRITE, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppContext, AppState
from reidserve.datasets.importing.batches import Summary
from reidserve.datasets.importing.options import ImportOptions
from reidserve.datasets.records import ImageLabels, Name
from reidserve.records.jobs import Accepted
from reidserve.records.models import Model
from reidserve.records.uploads import OtherLabels
from reidserve.service.ingest import exports, imports, relabelling
from reidserve.service.models import model_files
from reidserve.service.privacy import audit

router = Router("import and export")


class Archive(ImportOptions):
    file: UploadFile = Field(description="A zip, or a tar that may be compressed.")

    def options(self) -> ImportOptions:
        return ImportOptions(**self.model_dump(exclude={"file"}))


@router.endpoint("POST", "/galleries/{gallery}/imports", WRITE, status=202, errors=[429])
async def import_archive(
    state: AppState, gallery: GalleryName, form: Annotated[Archive, File()]
) -> Accepted:
    """Import an archive.

    Importing the same files again makes no duplicates.
    """
    job = await state.uploads.run(
        lambda: imports.start(state.context, gallery, form.file.file, form.options())
    )
    return Accepted.of(job)


@router.endpoint("POST", "/galleries/{gallery}/imports/dry-run", WRITE, errors=[429])
async def try_archive(
    state: AppState, gallery: GalleryName, form: Annotated[Archive, File()]
) -> Summary:
    """See what importing an archive would do.

    Nothing is stored, and no image is decoded.
    """
    return await state.uploads.run(
        lambda: imports.dry_run(state.context, gallery, form.file.file, form.options())
    )


@router.endpoint("POST", "/galleries/{gallery}/imports/labels", WRITE)
def compare_labels(context: AppContext, gallery: GalleryName, body: GivenLabels) -> OtherLabels:
    """Compare stored images' labels with an import's, or correct them.

    For a client that reads the files itself. Keys that are not stored are passed over.
    """
    given = [ImageLabels(**dict(each)) for each in body.images]
    found = relabelling.compare(context, gallery, given, body.fields, body.relabel)
    return OtherLabels.of({"differing": found})


@router.endpoint("POST", "/models/imports", SERVER_ADMIN, errors=[409, 429, 503])
async def import_model(state: AppState, form: Annotated[ModelFile, File()]) -> Model:
    """Import a model.

    No gallery is switched.
    """
    return await state.uploads.run(lambda: model_files.import_model(state.context, form.file.file))


@router.endpoint(
    "GET", "/galleries/{gallery}/imports/{job_id}", WRITE, errors=[409], response_model=Summary
)
def get_import(context: AppContext, gallery: GalleryName, job_id: str) -> object:
    """Get an import's summary."""
    return imports.summary(context, gallery, job_id)


@router.endpoint("GET", "/galleries/{gallery}/export", WRITE, media_type="application/x-tar")
def export_gallery(context: AppContext, gallery: GalleryName) -> Response:
    """Export a gallery's images and labels."""
    pieces = exports.export_gallery(context, gallery)
    # The labels are written to disk before the first piece, while an error can still be answered.
    pieces = chain([next(pieces)], pieces)
    audit.note(context, "export_gallery", gallery)
    return StreamingResponse(pieces, 200, _saved_as(f"{gallery}.tar"), "application/x-tar")


@router.endpoint(
    "GET", "/models/{model_id}/export", ADMIN, errors=[409], media_type="application/zip"
)
def export_model(context: AppContext, caller: Caller, model_id: Name) -> Response:
    """Export a model."""
    caller.check_weights(context, model_id)
    content = model_files.export_model(context, model_id)
    audit.note(context, "export_model", model_id=model_id)
    return Response(content, 200, _saved_as(f"{model_id}.zip"), "application/zip")


def _saved_as(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}
