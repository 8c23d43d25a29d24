"""The JSON bodies of requests and responses."""

from datetime import datetime
from typing import Any, Generic, Self, TypeVar

from pydantic import AliasPath, BaseModel, ConfigDict, Field

from reidserve.actions import Action
from reidserve.api.fields import Id, MethodName, PresetName
from reidserve.datasets.records import Label, Metadata, Moment, Name, PersonName
from reidserve.imaging.quality import Notice
from reidserve.matching.learning.validation import Validation
from reidserve.matching.ranking.explanation import Explanation
from reidserve.roles import Role
from reidserve.service.models.activation import Activation
from reidserve.service.search.decisions import Decision
from reidserve.storage.jobs.jobs import Kind, State

Item = TypeVar("Item")


class Incoming(BaseModel):
    """A misspelt field is refused, since ignoring it would do something else than was meant."""

    model_config = ConfigDict(extra="forbid")


class Outgoing(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    @classmethod
    def of(cls, record: object) -> Self:
        return cls.model_validate(record)


class Page(Outgoing, Generic[Item]):
    items: list[Item]
    next_cursor: Id | None = Field(description="The next page's `cursor`. Null on the last page.")


class Status(Outgoing):
    status: str = Field(examples=["ok"])


class Gallery(Outgoing):
    name: str = Field(examples=["lobby"])
    image_count: int = Field(examples=[632])
    model_id: str = Field(description="The model that serves it.", examples=["trained-1"])
    previous_model_id: str | None = Field(description="The model to switch to for a rollback.")
    retention_days: int | None = Field(description="How long images are kept. Null for ever.")
    created_at: datetime


class Retention(Incoming):
    days: int | None = Field(
        ge=1,
        le=36_500,
        strict=True,
        description="Counted from when each image was stored. Null keeps images for ever.",
        examples=[30],
    )


class Census(Outgoing):
    identity_count: int = Field(examples=[316])
    labelled_count: int = Field(description="Images that have an identity.", examples=[632])
    cameras: dict[str, int] = Field(description="Images by camera.", examples=[{"door": 316}])


class ImageLabels(Incoming):
    """A field that is left out stays as it is, and null clears one."""

    identity: PersonName | None = Field(None, examples=["Zoë"])
    camera: Label | None = Field(None, examples=["door"])
    track_id: Label | None = Field(None, examples=["41"])
    captured_at: Moment | None = None
    external_id: Name | None = Field(None, examples=["frame-1093-box-2"])
    metadata: Metadata | None = Field(None, examples=[{"confidence": 0.97}])


class Image(ImageLabels, Outgoing):
    """A stored image."""

    id: Id = Field(examples=["17"])
    identity: str | None = Field(None, examples=["Zoë"])
    camera: str | None = Field(None, examples=["door"])
    track_id: str | None = Field(None, examples=["41"])
    filename: str = Field(examples=["0001.jpg"])
    media_type: str = Field(examples=["image/jpeg"])
    created_at: datetime


class Receipt(Outgoing):
    """What became of one file. It has either an `id` or an `error`."""

    filename: str
    id: Id | None = None
    error: str | None = None
    existing: bool | None = Field(None, description="True if its `upload_key` was there already.")
    warnings: list[Notice] | None = Field(None, description="If the crop is poor. It is stored.")


class Receipts(Outgoing):
    items: list[Receipt] = Field(
        description="In the order of the files.",
        examples=[
            [
                {"filename": "0001.jpg", "id": "17"},
                {"filename": "0002.jpg", "error": "The file is empty. Send the image's bytes."},
            ]
        ],
    )


class Keys(Incoming):
    upload_keys: list[Name] = Field(max_length=1000)


class StoredKeys(Outgoing):
    ids: dict[str, Id] = Field(description="The image of each key that the gallery holds.")


class Confirmation(Outgoing):
    id: Id = Field(examples=["3"])
    probe_id: Id = Field(examples=["18"])
    result_id: Id = Field(examples=["17"])
    identity: str | None = Field(description="The result's, as it is now.", examples=["Zoë"])
    stored_probe: bool = Field(description="Whether it stored the probe, which undoing deletes.")
    created_at: datetime


class Identity(Outgoing):
    name: str = Field(examples=["Zoë"])
    image_count: int = Field(examples=[4])
    cover_image_id: Id = Field(description="Their first image.", examples=["17"])
    created_at: datetime


class Erasure(Outgoing):
    image_count: int = Field(description="How many images were deleted.", examples=[4])
    models: list[str] = Field(description="Those trained on them.", examples=[["trained-1"]])
    jobs: list[Id] = Field(description="Running trainings that may have read them already.")


class Renaming(Incoming):
    name: Label = Field(description="If the name is taken, the two merge.", examples=["Zoë"])


def _of_image(attribute: str, *examples: str) -> Any:
    return Field(validation_alias=AliasPath("image", attribute), examples=list(examples) or None)


class Result(Outgoing):
    rank: int = Field(examples=[1])
    image_id: Id = _of_image("id", "17")
    identity: str | None = _of_image("identity", "Zoë")
    camera: str | None = _of_image("camera", "door")
    track_id: str | None = _of_image("track_id", "41")
    captured_at: datetime | None = _of_image("captured_at")
    external_id: str | None = _of_image("external_id", "frame-1093-box-2")
    score: float = Field(description="This image's own. `rank` gives the order.")
    probability: float | None = Field(
        description="The chance that this image shows the probe's person.", examples=[0.97]
    )
    match: bool | None = Field(description="Whether it passes the threshold.", examples=[True])
    explanation: Explanation | None = Field(description="With `explain`, within the shortlist.")


class Threshold(Outgoing):
    """What a match had to reach."""

    score: float
    false_match_rate: float = Field(description="As asked for.", examples=[0.05])
    people: int = Field(description="How many were searched.", examples=[316])
    extrapolated: bool = Field(description="Whether it lies beyond what validation could measure.")


class Decided(Outgoing):
    model_id: str = Field(examples=["trained-1"])
    decision: Decision = Field(
        description="For the first result. If `uncalibrated`, what rests on a threshold is null.",
        examples=["match"],
    )
    threshold: Threshold | None
    warnings: list[Notice] = Field(
        description="About a poor probe, or a filter that finds nothing."
    )


class Answer(Decided):
    results: list[Result]


class Outcome(Outgoing):
    """What became of one probe. Either `answer` or `error` is null."""

    filename: str = Field(examples=["probe.jpg"])
    answer: Answer | None
    error: str | None = Field(examples=[None])


class Outcomes(Outgoing):
    items: list[Outcome] = Field(description="In the order of the files or boxes.")


class Verification(Decided):
    score: float
    probability: float | None = Field(
        description="The chance that they are one person, if that was as likely as not before."
    )


class Training(Incoming):
    galleries: list[Name] = Field(
        min_length=1,
        max_length=1000,
        description="Whose labelled images to train on.",
        examples=[["labelled"]],
    )
    preset: PresetName = "default"
    activate_on: list[Name] = Field(
        [],
        max_length=1000,
        description="Galleries to switch to the new model.",
        examples=[["lobby"]],
    )
    shared_identities: bool = Field(
        False, description="Whether one name in two galleries is one person."
    )
    force: bool = Field(
        False, description="Switch even if the model is worse, or the labels look wrong."
    )
    fine_tune: bool = Field(
        False, description="Tune the preset's network too. It is meant for large sites."
    )


class Switch(Incoming):
    model_id: Name = Field(examples=["trained-1"])


class Evaluation(Incoming):
    gallery: Name = Field(examples=["labelled"])
    preset: MethodName = Field("default", description="Or the id of a built-in model, to test it.")
    splits: int = Field(10, ge=1, le=100, description="How many random splits to average over.")


class Model(Outgoing):
    id: str = Field(examples=["trained-1"])
    builtin: bool = Field(examples=[False])
    preset: str | None = Field(examples=["default"])
    people_count: int = Field(description="How many people it was trained on.", examples=[316])
    validation: Validation | None = Field(description="Null where none was honestly possible.")
    provenance: dict[str, Any] = Field(
        description="The versions of its cues, and the hashes and terms of use of their weights."
    )
    created_at: datetime


class Person(Outgoing):
    gallery: str = Field(examples=["labelled"])
    identity: str = Field(examples=["Zoë"])


class ModelWithPeople(Model):
    people: list[Person] = Field(description="Those it was trained on who are still enrolled.")


class Accepted(Outgoing):
    job_id: Id = Field(validation_alias="id", examples=["1"])


class Job(Outgoing):
    id: Id = Field(examples=["1"])
    kind: Kind
    galleries: list[str] = Field(description="Those it reads or changes.", examples=[["lobby"]])
    state: State = Field(examples=["running"])
    stage: str = Field(description="What it is doing, or did last.", examples=["training"])
    progress: float = Field(description="From 0 to 1.", examples=[0.4])
    model_id: str | None = Field(description="The model that it made, or switches to.")
    activations: list[Activation] = Field(description="Whether training switches each gallery.")
    error: str | None = Field(description="Why it failed.", examples=[None])
    created_at: datetime
    finished_at: datetime | None


class KeyRequest(Incoming):
    name: Label = Field(description="What it is for.", examples=["front desk"])
    role: Role = "search"
    galleries: list[Name] | None = Field(
        None, min_length=1, max_length=1000, description="Null for all.", examples=[["lobby"]]
    )


class Rights(Outgoing):
    role: Role
    galleries: list[str] | None = Field(description="Null for all.", examples=[["lobby"]])


class Key(Rights):
    id: Id = Field(examples=["1"])
    name: str = Field(examples=["front desk"])
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    secret: str = Field(description="What to send as the bearer token. It is shown only now.")


class AuditEntry(Outgoing):
    id: Id = Field(examples=["1"])
    created_at: datetime = Field(description="When it happened.")
    action: Action
    actor: str = Field(description="A key's id, `owner` or `server`.", examples=["3"])
    gallery: str | None = Field(examples=["lobby"])
    request_id: str | None
    details: dict[str, Any] = Field(examples=[{"image_id": "17"}])
