"""Finding people in frames."""

from typing import Annotated

from fastapi import File, UploadFile
from pydantic import Field

from reidserve.api.inputs.json_bodies import Incoming
from reidserve.api.permissions import SEARCH
from reidserve.api.router import Router
from reidserve.api.state import AppState
from reidserve.records.detection import Detections
from reidserve.service.ingest.detection import detect
from reidserve.service.limits import IncomingFile
from reidserve.service.privacy import audit

router = Router("search")


class Frames(Incoming):
    files: list[UploadFile] = Field(min_length=1, description="Whole frames or photos.")


@router.endpoint("POST", "/detect", SEARCH, errors=[429, 503])
async def detect_people(state: AppState, form: Annotated[Frames, File()]) -> Detections:
    """Find the people in frames.

    Nothing is stored. Each `box` can be sent as it is to an upload or a search.
    """

    def work() -> Detections:
        files = [IncomingFile(file.filename or "", file.file) for file in form.files]
        items = detect(state.context, files)
        audit.note(state.context, "detect", frame_count=len(items))
        return Detections(items=items)

    return await state.batches.run(work)
