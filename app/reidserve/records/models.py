"""Models and their validation figures."""

from datetime import datetime
from typing import Any

from pydantic import Field

from reidserve.records.base import Reply


class Validation(Reply):
    """Figures of a trial model that was trained without the held-out people.

    Each held-out person has two images. One probes the others' second images, and then the roles
    are swapped. The final model is trained on everyone.
    """

    separation: str = Field(description="What lay between a probe and its match.")
    people: int = Field(description="How many were held out, which is also the gallery's size.")
    rank1: float
    mean_average_precision: float
    cmc: list[float] = Field(description="The share of matches found by rank 1, 2 and so on.")
    rank1_by_representation: dict[str, float]
    representations: list[str] = Field(description="The best n, which the model aggregates.")
    calibrated: bool = Field(description="Whether the model gives probabilities and decisions.")
    accepted_share: float | None = Field(
        default=None,
        description="The share of true matches that come first and are called a match at the "
        "default false-match rate, in a gallery of as many people as the model was trained on.",
    )
    dcia_weight: float = Field(description="DCIA's share in the order of each list's first places.")
    stuart_weight: float = Field(
        default=1, description="The share of Stuart's method in the order of several lists."
    )
    context_weight: float = Field(
        default=0,
        description="The share of the shortlist's context in the order, where a gallery has "
        "several images of a person.",
    )
    weights: dict[str, float] = Field(description="How much each learned similarity counts.")


class Model(Reply):
    """A built-in, trained or imported model."""

    id: str = Field(examples=["trained-1"])
    builtin: bool = Field(examples=[False])
    preset: str | None = Field(examples=["default"])
    people_count: int = Field(description="How many people it was trained on.", examples=[316])
    validation: Validation | None = Field(description="Null where none was honestly possible.")
    provenance: dict[str, Any] = Field(
        description="The versions of its cues, and the hashes and terms of use of their weights."
    )
    created_at: datetime


class Person(Reply):
    """A person whom a model was trained on."""

    gallery: str = Field(examples=["labelled"])
    identity: str = Field(examples=["Zoë"])


class ModelWithPeople(Model):
    """A model, and whom it was trained on."""

    people: list[Person] = Field(description="Those it was trained on who are still enrolled.")
