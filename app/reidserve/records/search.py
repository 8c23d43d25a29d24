"""The answers to searches and verifications."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from reidserve.records.base import Id, Reply

Decision = Literal["match", "no_match", "uncalibrated"]


class Notice(Reply):
    """A warning: its code for programs, and what an operator can do about it."""

    code: str
    message: str


class Explanation(Reply):
    """Why one result stands where it does."""

    ranks: dict[str, tuple[int, int]] = Field(
        description="Its rank in each representation's list, from 1: before DCIA, and after."
    )
    regions: dict[str, float] = Field(
        description="Each region's signed share of the lead over the average candidate, from "
        "`stripe1` at the head to `stripe4`, and `whole`. The magnitudes sum to 1."
    )


class Result(Reply):
    """One gallery image in a ranking."""

    rank: int = Field(examples=[1])
    image_id: Id = Field(examples=["17"])
    identity: str | None = Field(examples=["Zoë"])
    camera: str | None = Field(examples=["door"])
    track_id: str | None = Field(examples=["41"])
    captured_at: datetime | None
    external_id: str | None = Field(examples=["frame-1093-box-2"])
    track: Id | None = Field(None, description="The `id` of its track.", examples=["5"])
    first_seen: datetime | None = Field(None, description="When its track began.")
    last_seen: datetime | None = Field(None, description="When its track ended.")
    score: float = Field(description="This image's own. `rank` gives the order.")
    track_score: float | None = Field(
        None, description="Its track's as a whole. `probability` and `match` then rest on this."
    )
    probability: float | None = Field(
        description="The chance that it, or its track, shows the probe's person.", examples=[0.97]
    )
    match: bool | None = Field(
        description="Whether it, or its track, passes the threshold.", examples=[True]
    )
    explanation: Explanation | None = Field(description="With `explain`, within the shortlist.")


class Threshold(Reply):
    """What a match had to reach."""

    score: float
    false_match_rate: float = Field(description="As asked for.", examples=[0.05])
    people: int = Field(description="How many were searched.", examples=[316])
    extrapolated: bool = Field(description="Whether it lies beyond what validation could measure.")


class Decided(Reply):
    """The fields that a search and a verification share."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    model_id: str = Field(examples=["trained-1"])
    decision: Decision = Field(
        description="For the first result. If `uncalibrated`, what rests on a threshold is null.",
        examples=["match"],
    )
    threshold: Threshold | None
    warnings: list[Notice] = Field(
        default_factory=list, description="About a poor probe, or a filter that finds nothing."
    )
    detected_boxes: list[tuple[int, int, int, int] | None] = Field(
        default_factory=list,
        description="If a probe was a whole photo: for each file, the box that was cut out of it.",
    )


class Answer(Decided):
    """A gallery ranked for one probe."""

    results: list[Result]


class Outcome(Reply):
    """What became of one probe. Either `answer` or `error` is null."""

    filename: str = Field(examples=["probe.jpg"])
    answer: Answer | None
    error: str | None = Field(examples=[None])
    file_index: int | None = Field(default=None, description="With `detect`: its file, from 0.")
    box: tuple[int, int, int, int] | None = Field(
        default=None, description="With `detect`: where the person was found."
    )


class Outcomes(Reply):
    """The answer to a batch search."""

    items: list[Outcome] = Field(description="In the order of the files or boxes.")


class Verification(Decided):
    """Whether two images show one person."""

    score: float
    probability: float | None = Field(
        description="The chance that they are one person, if that was as likely as not before."
    )
