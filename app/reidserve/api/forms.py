"""The multipart bodies of uploads and searches."""

from typing import Annotated, Any, Self, TypeVar

from fastapi import UploadFile
from pydantic import BeforeValidator, Field, Json, model_validator

from reidserve.api.fields import Metadata, Moment, Name
from reidserve.api.schemas import Incoming
from reidserve.service.limits import IncomingFile
from reidserve.storage.images import ImageLabels
from reidserve.storage.index import Filters, GroupBy

Value = TypeVar("Value")

PerFile = list[Annotated[Value | None, BeforeValidator(lambda text: text or None)]]
"""A field sent once for all files or once for each. An empty value leaves a file without it."""

Cameras = Annotated[list[Name], BeforeValidator(lambda names: [name for name in names if name])]
"""A browser's form sends an empty value for a field that was left blank."""


class _Files(Incoming):
    files: list[UploadFile] = Field(min_length=1, description="Person crops.")

    def incoming(self) -> list[IncomingFile]:
        return [IncomingFile(file.filename or "", file.file) for file in self.files]


class Upload(_Files):
    """Each label is given once for all files or once per file, where it may be empty."""

    identity: PerFile[Name] = Field([], description="Who is shown.", examples=[["Zoë"]])
    camera: PerFile[Name] = Field([], examples=[["door"]])
    track_id: PerFile[Name] = Field([], description="The camera's own number for a track.")
    captured_at: PerFile[Moment] = Field([], description="ISO 8601. UTC unless it says otherwise.")
    external_id: PerFile[Name] = Field([], description="Your own id for the image.")
    metadata: PerFile[Json[Metadata]] = Field([], description="A JSON object.")

    @model_validator(mode="after")
    def _labels_match_files(self) -> Self:
        for field, values in self._labels().items():
            if len(values) not in (1, len(self.files)):
                raise ValueError(
                    f"{field} is given {len(values)} times for {len(self.files)} files. "
                    "Give it once for all files, or once per file"
                )
        return self

    def labelled(self) -> list[tuple[IncomingFile, ImageLabels]]:
        given = self._labels().items()
        return [
            (file, ImageLabels(**{field: values[place % len(values)] for field, values in given}))
            for place, file in enumerate(self.incoming())
        ]

    def _labels(self) -> dict[str, list[Any]]:
        return {field: values for field, values in self if field != "files" and values}


class Probe(_Files):
    """One or more shots of one person, and what to return."""

    top_k: int = Field(10, ge=1, description="The most results to return.")
    camera: Cameras = Field([], description="Keep only images from these cameras.")
    exclude_camera: Cameras = Field([], description="Leave out images from these cameras.")
    captured_from: Moment | None = Field(None, description="Keep images from this time on.")
    captured_before: Moment | None = Field(None, description="Keep images before this time.")
    group_by: GroupBy | None = Field(None, description="Return each group's best image only.")

    def filters(self) -> Filters:
        return Filters(self.camera, self.exclude_camera, self.captured_from, self.captured_before)
