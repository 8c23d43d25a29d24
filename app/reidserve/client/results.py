"""What the service answers. docs/api.md explains each field; unknown ones are ignored."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from reidserve.actions import Action
from reidserve.datasets.records import ImageLabels
from reidserve.roles import Role

Item = TypeVar("Item")

Decision = Literal["match", "no_match", "uncalibrated"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Reply(BaseModel):
    # Validators are built on first use, so that a command pays only for those that it needs.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Page(Reply, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


class Gallery(Reply):
    name: str
    image_count: int
    model_id: str
    previous_model_id: str | None
    retention_days: int | None
    created_at: datetime


class Census(Reply):
    identity_count: int
    labelled_count: int
    cameras: dict[str, int]


class _Labelled(Reply):
    identity: str | None
    camera: str | None
    track_id: str | None
    captured_at: datetime | None
    external_id: str | None


class Image(_Labelled):
    id: str
    filename: str
    media_type: str
    metadata: dict[str, Any] | None
    created_at: datetime


class Notice(Reply):
    """Something about a crop that makes its matches less sure."""

    code: str
    message: str


class Receipt(Reply):
    """What became of one file. It has either an `id` or an `error`."""

    filename: str
    id: str | None = None
    error: str | None = None
    existing: bool = False
    warnings: list[Notice] = []


class Receipts(Reply):
    items: list[Receipt]


class StoredKeys(Reply):
    ids: dict[str, str]


class OtherLabels(Reply):
    differing: dict[str, ImageLabels]


class Identity(Reply):
    name: str
    image_count: int
    cover_image_id: str
    created_at: datetime


class Erasure(Reply):
    image_count: int
    models: list[str]
    jobs: list[str]


class Expiry(Reply):
    paused: bool
    trusted_at: datetime
    resumes_at: datetime | None


class Confirmation(Reply):
    id: str
    probe_id: str
    result_id: str
    identity: str | None
    stored_probe: bool
    created_at: datetime


class Explanation(Reply):
    ranks: dict[str, tuple[int, int]]
    regions: dict[str, float]


class Result(_Labelled):
    rank: int
    image_id: str
    score: float
    probability: float | None
    match: bool | None
    explanation: Explanation | None


class Threshold(Reply):
    score: float
    false_match_rate: float
    people: int
    extrapolated: bool


class Decided(Reply):
    model_id: str
    decision: Decision
    threshold: Threshold | None
    warnings: list[Notice] = []


class Answer(Decided):
    results: list[Result]


class Verification(Decided):
    score: float
    probability: float | None


class Figures(Reply):
    cmc: list[float]
    mean_average_precision: float


class Validation(Figures):
    separation: str
    people: int
    rank1: float
    rank1_by_representation: dict[str, float]
    representations: list[str]
    calibrated: bool
    dcia_weight: float
    accepted_share: float | None = None
    weights: dict[str, float]


class Model(Reply):
    id: str
    builtin: bool
    preset: str | None
    people_count: int
    validation: Validation | None
    provenance: dict[str, Any]
    created_at: datetime


class Person(Reply):
    gallery: str
    identity: str


class ModelWithPeople(Model):
    people: list[Person]


class Comparison(Reply):
    people: int
    rank1_new: float
    rank1_current: float
    clearly_worse: bool
    by_trial: bool


class Activation(Reply):
    gallery: str
    switches: bool
    reason: str
    comparison: Comparison | None
    labels_look_wrong: bool = False


class Accepted(Reply):
    job_id: str


class Job(Reply):
    id: str
    kind: str
    galleries: list[str]
    state: JobState
    stage: str
    progress: float
    model_id: str | None
    activations: list[Activation]
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class Summary(Reply):
    """An evaluation's figures over its splits."""

    mean: Figures
    deviation: Figures
    splits: list[Figures]


class Report(Reply):
    dataset: str
    method: str
    protocol: str
    images: int
    people: int
    cameras: int
    probes: int
    gallery: int
    results: dict[str, Summary]
    skipped: list[str]


class Rights(Reply):
    role: Role
    galleries: list[str] | None


class Key(Rights):
    id: str
    name: str
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    secret: str = Field(repr=False)


class AuditEntry(Reply):
    id: str
    created_at: datetime
    action: Action
    actor: str
    gallery: str | None
    request_id: str | None
    details: dict[str, Any]
