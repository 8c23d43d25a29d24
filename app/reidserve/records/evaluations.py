"""The accuracy figures of an evaluation."""

from pydantic import Field

from reidserve.records.base import Reply


class Figures(Reply):
    """The accuracy of one set of rankings, as shares of 1."""

    cmc: list[float] = Field(description="The share of matches found by rank 1, 2 and so on.")
    mean_average_precision: float


class Summary(Reply):
    """The mean and standard deviation of the figures over several splits."""

    mean: Figures
    deviation: Figures
    splits: list[Figures]


class Report(Reply):
    """Accuracy of one preset or built-in model on one set of labelled images."""

    dataset: str
    method: str = Field(description="The preset that was trained, or the built-in model.")
    protocol: str
    images: int
    people: int
    cameras: int
    probes: int = Field(description="In the first split.")
    gallery: int = Field(description="In the first split.")
    results: dict[str, Summary] = Field(
        description="`as served`, and `without post-ranking` where any stage of it has a share."
    )
    skipped: list[str] = Field(description="The files that were left out, each with its reason.")
