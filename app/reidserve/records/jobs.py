"""Background jobs, and what a training job decided."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from reidserve.records.base import Id, Reply

JobKind = Literal["train", "switch", "evaluate", "import", "video"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Comparison(Reply):
    """Two models on the same people, whom neither has seen. Each of them probes the others."""

    people: int
    rank1_new: float
    rank1_current: float
    clearly_worse: bool
    by_trial: bool = Field(
        description="The new model had seen these people, so its trial model stood in."
    )


class Activation(Reply):
    """What a training job decided for one gallery."""

    gallery: str
    switches: bool
    reason: str
    comparison: Comparison | None = Field(
        default=None, description="With the gallery's current model, where a fair one was made."
    )
    labels_look_wrong: bool = Field(
        default=False, description="Many images that share a name seem to show different people."
    )


class Accepted(Reply):
    """The answer to a call that starts a job."""

    job_id: Id = Field(validation_alias="id", examples=["1"])


class Job(Reply):
    """A background job and its progress."""

    id: Id = Field(examples=["1"])
    # Any text is accepted, so that a client can list the jobs of a server with more kinds.
    kind: str = Field(json_schema_extra={"enum": list(get_args(JobKind))})
    galleries: list[str] = Field(description="Those it reads or changes.", examples=[["lobby"]])
    state: JobState = Field(examples=["running"])
    stage: str = Field(description="What it is doing, or did last.", examples=["training"])
    progress: float = Field(description="From 0 to 1.", examples=[0.4])
    model_id: str | None = Field(description="The model that it made, or switches to.")
    activations: list[Activation] = Field(description="Whether training switches each gallery.")
    error: str | None = Field(description="Why it failed.", examples=[None])
    created_at: datetime
    finished_at: datetime | None
