"""The multipart bodies of uploads, searches, confirmations and imports."""

from dataclasses import replace
from typing import Annotated, Any, Self, TypeVar

from fastapi import UploadFile
from pydantic import BeforeValidator, Field, Json, PlainValidator, model_validator

from reidserve.api.inputs.json_bodies import Incoming
from reidserve.datasets.records import (
    CutFrom,
    ImageLabels,
    Label,
    Metadata,
    Moment,
    Name,
    PersonName,
    tidy,
)
from reidserve.imaging.boxes import Box, BoxFormat, Numbers, parse_box
from reidserve.matching.calibration import FALSE_MATCH_RATE
from reidserve.service.galleries.feedback import Claim
from reidserve.service.limits import IncomingFile
from reidserve.service.search.answering import Query
from reidserve.storage.index.selection import Filters, GroupBy

Value = TypeVar("Value")


def _unless_blank(value: object) -> object:
    return value if tidy(str(value)) else None


PerFile = list[Annotated[Value | None, BeforeValidator(_unless_blank)]]
"""A field sent once for all files or once for each. A blank value leaves a file without it."""

Cameras = Annotated[list[Label], BeforeValidator(lambda names: [*filter(_unless_blank, names)])]
"""Camera names, without the empty values that a browser sends for a blank field."""

FalseMatchRate = Annotated[
    float, Field(ge=1e-9, le=0.5, description="The share of strangers that may be called a match.")
]

_BoxText = Annotated[Numbers, PlainValidator(lambda text: parse_box(str(text)), str)]
_MOST_BOXES = 1000


class _Files(Incoming):
    files: list[UploadFile] = Field([], description="Person crops, or frames with `box`.")
    box: PerFile[_BoxText] = Field(
        [],
        max_length=_MOST_BOXES,
        description="Four numbers, as `box_format` says. Once for all files, once per file, or "
        "several times for one file.",
        examples=[["[412, 96, 476, 288]"]],
    )
    box_format: BoxFormat = Field(
        "xyxy",
        description="`xyxy` is left, top, right, bottom, `xywh` is left, top, width, height, and "
        "`cxcywh` starts with the centre. They count pixels of the upright frame, or with `n` "
        "shares of its width and height.",
    )

    @model_validator(mode="after")
    def _boxes_match_files(self) -> Self:
        if self.box and len(self.files) != 1:
            _check_count("box", self.box, len(self.files))
        return self

    def incoming(self) -> list[IncomingFile]:
        """The crops of the request: each is a file, or a box in a file."""
        files = self.files
        boxes = [Box(each, self.box_format) if each else None for each in self.box or [None]]
        count = max(len(files), len(boxes)) if files else 0
        pairs = ((files[place % len(files)], boxes[place % len(boxes)]) for place in range(count))
        return [IncomingFile(file.filename or "", file.file, box) for file, box in pairs]


def _check_count(field: str, values: list[Any], count: int) -> None:
    if len(values) not in (1, count):
        raise ValueError(
            f"{field} is given {len(values)} times for {count} files or boxes. "
            "Give it once for all, or once for each"
        )


class Probes(_Files):
    """Files that each stand for one person, and may be whole photos."""

    detect: bool | None = Field(
        None,
        description="Whether to cut the person out of each file that has no box. By default, only "
        "out of a file that looks like a whole photo.",
    )


class _Frames(_Files):
    files: list[UploadFile] = Field(
        min_length=1, description="Person crops, or frames with `box` or `detect`."
    )
    detect: bool = Field(
        False, description="Take each person who is found in a file that has no box."
    )


class _Probe(Probes):
    image_id: str | None = Field(None, description="A stored image, in place of `files`.")

    @model_validator(mode="after")
    def _has_one_probe(self) -> Self:
        kinds = [kind for kind in ("files", "image_id", "track") if kind in type(self).model_fields]
        if sum(bool(getattr(self, kind)) for kind in kinds) != 1:
            raise ValueError(f"Give the probe either as {' or as '.join(kinds)}")
        if not self.files and any(self.box):
            raise ValueError("A box is cut from a file, and not from a stored image")
        return self


class Upload(_Frames):
    """Each label is given once for all files or once per crop, where it may be empty."""

    identity: PerFile[PersonName] = Field([], description="Who is shown.", examples=[["Zoë"]])
    camera: PerFile[Label] = Field([], examples=[["door"]])
    track_id: PerFile[Label] = Field([], description="The camera's own number for a track.")
    captured_at: PerFile[Moment] = Field([], description="ISO 8601 or Unix time. UTC by default.")
    external_id: PerFile[Name] = Field([], description="Your own id for the image.")
    metadata: PerFile[Json[Metadata]] = Field([], description="A JSON object.")
    upload_key: PerFile[Name] = Field([], description="A crop's own key, which makes a retry safe.")
    cut_from: PerFile[Json[CutFrom]] = Field(
        [], description="Where a crop came from: a JSON object with `box`, `frame` or `track_key`."
    )

    @model_validator(mode="after")
    def _labels_match_files(self) -> Self:
        for field, values in self._labels().items():
            _check_count(field, values, len(self.incoming()))
        return self

    def labelled(self) -> list[tuple[IncomingFile, ImageLabels]]:
        given = self._labels().items()
        return [
            (file, ImageLabels(**{field: values[place % len(values)] for field, values in given}))
            for place, file in enumerate(self.incoming())
        ]

    def _labels(self) -> dict[str, list[Any]]:
        return {field: values for field, values in self if field in vars(ImageLabels()) and values}


class _SearchOptions(Incoming):
    """What a search is to return."""

    top_k: int = Field(10, ge=1, description="The most results to return.")
    camera: Cameras = Field([], description="Keep only images from these cameras.")
    exclude_camera: Cameras = Field([], description="Leave out images from these cameras.")
    captured_from: Moment | None = Field(None, description="Keep images from this time on.")
    captured_before: Moment | None = Field(None, description="Keep images before this time.")
    created_after: Moment | None = Field(None, description="Keep images stored after this time.")
    probe_camera: Label | None = Field(None, description="The camera that took the probe.")
    group_by: GroupBy | None = Field(None, description="Return each group's best image only.")
    metadata: Json[Metadata] | None = Field(
        None, description="A JSON object. Keep images whose metadata holds all of its entries."
    )
    explain: bool = Field(False, description="Say why each result stands where it does.")
    false_match_rate: FalseMatchRate = FALSE_MATCH_RATE

    @model_validator(mode="after")
    def _times_are_in_order(self) -> Self:
        start, end = self.captured_from, self.captured_before
        if start and end and start > end:
            raise ValueError("captured_from is later than captured_before")
        return self

    def query(self) -> Query:
        times = self.captured_from, self.captured_before
        cameras = self.camera, self.exclude_camera
        return Query(
            self.top_k,
            Filters(*cameras, *times, self.metadata, self.created_after),
            self.group_by,
            self.explain,
            self.false_match_rate,
            probe_camera=self.probe_camera,
        )


class Search(_SearchOptions, _Probe):
    """One or more shots of one person, and what to return."""

    track: str | None = Field(None, description="A stored track's `id`, in place of `files`.")
    include_own_track: bool = Field(
        False, description="Let the results of `image_id` or `track` come from its own track."
    )

    def query(self) -> Query:
        query = super().query()
        return replace(query, include_own_track=True) if self.include_own_track else query


class BatchSearch(_SearchOptions, _Frames):
    """Each file, or each box, is a probe by itself. The other fields hold for all."""


class Pair(Probes):
    """Two images, and the model to compare them with."""

    gallery: Name | None = Field(None, description="Use this gallery's model.")
    model_id: Name | None = Field(None, description="Or this model. Else the built-in one.")
    false_match_rate: FalseMatchRate = FALSE_MATCH_RATE

    @model_validator(mode="after")
    def _is_two_images(self) -> Self:
        if len(self.incoming()) != 2:
            raise ValueError("Give two files, or one frame with two boxes")
        if self.gallery and self.model_id:
            raise ValueError("Give either gallery or model_id")
        return self


class Confirming(_Probe):
    """A probe, and the result that shows the same person."""

    result_id: str = Field(description="The result's `image_id`.", examples=["17"])
    identity: PersonName | None = Field(None, description="The name to give, if neither has one.")
    move: bool = Field(False, description="Let a stored probe leave another identity.")
    camera: Label | None = None
    track_id: Label | None = None
    captured_at: Moment | None = None
    external_id: Name | None = None
    metadata: Json[Metadata] | None = None
    upload_key: Name | None = Field(None, description="The probe's key, which makes a retry safe.")

    @model_validator(mode="after")
    def _is_one_image(self) -> Self:
        if len(self.incoming()) > 1:
            raise ValueError("Confirm one probe at a time")
        if self.image_id and self.labels() != ImageLabels(identity=self.identity):
            raise ValueError("A stored probe keeps its labels. Change them with PATCH")
        return self

    def labels(self) -> ImageLabels:
        return ImageLabels(**{name: getattr(self, name, None) for name in vars(ImageLabels())})

    def claim(self) -> Claim:
        return Claim(self.result_id, self.identity, self.move)


class ModelFile(Incoming):
    file: UploadFile = Field(description="A model's export.")
