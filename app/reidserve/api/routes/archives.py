"""Import and export, of galleries and of models."""

from itertools import chain
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, File, Response
from fastapi.responses import StreamingResponse

from reidserve.api.fields import GalleryName
from reidserve.api.forms import Archive, ModelFile
from reidserve.api.problems import documented
from reidserve.api.rights import ADMIN, SERVER_ADMIN, WRITE, Caller
from reidserve.api.routing import JsonRoute, UploadRoute
from reidserve.api.schemas import Accepted, Model
from reidserve.api.state import AppContext, AppState
from reidserve.datasets.importing import Summary
from reidserve.datasets.records import Name
from reidserve.service import audit, exports, imports, model_files

router = APIRouter(tags=["import and export"], route_class=JsonRoute)
_receiving = APIRouter(route_class=UploadRoute, responses=documented(429))


@_receiving.post(
    "/galleries/{gallery}/imports",
    summary="Import an archive",
    status_code=202,
    openapi_extra=WRITE,
)
async def import_archive(
    state: AppState, gallery: GalleryName, form: Annotated[Archive, File()]
) -> Accepted:
    """Importing the same files again makes no duplicates."""
    job = await state.uploads.run(
        lambda: imports.start(state.context, gallery, form.file.file, form.labels, form.time_format)
    )
    return Accepted.of(job)


@_receiving.post(
    "/models/imports",
    summary="Import a model",
    responses=documented(409, 503),
    openapi_extra=SERVER_ADMIN,
)
async def import_model(state: AppState, form: Annotated[ModelFile, File()]) -> Model:
    """No gallery is switched."""
    return Model.of(
        await state.uploads.run(lambda: model_files.import_model(state.context, form.file.file))
    )


router.include_router(_receiving)


@router.get(
    "/galleries/{gallery}/imports/{job_id}",
    summary="Get an import's summary",
    response_model=Summary,
    responses=documented(409),
    openapi_extra=WRITE,
)
def get_import(context: AppContext, gallery: GalleryName, job_id: str) -> object:
    return imports.summary(context, gallery, job_id)


@router.get(
    "/galleries/{gallery}/export",
    summary="Export a gallery's images and labels",
    response_class=Response,
    responses={200: {"content": {"application/x-tar": {}}}},
    openapi_extra=WRITE,
)
def export_gallery(context: AppContext, gallery: GalleryName) -> Response:
    pieces = exports.export_gallery(context, gallery)
    # The labels are written to disk before the first piece, while an error can still be answered.
    pieces = chain([next(pieces)], pieces)
    audit.note(context, "export_gallery", gallery)
    return StreamingResponse(pieces, 200, _saved_as(f"{gallery}.tar"), "application/x-tar")


@router.get(
    "/models/{model_id}/export",
    summary="Export a model",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}, **documented(409)},
    openapi_extra=ADMIN,
)
def export_model(context: AppContext, caller: Caller, model_id: Name) -> Response:
    caller.check_weights(context, model_id)
    content = model_files.export_model(context, model_id)
    audit.note(context, "export_model", model_id=model_id)
    return Response(content, 200, _saved_as(f"{model_id}.zip"), "application/zip")


def _saved_as(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}
