"""The result of an evaluation."""

from pydantic import BaseModel, Field

from reidserve.evaluation.metrics import Summary

SHOWN_RANKS = (1, 5, 10, 20)


class Report(BaseModel):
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
        description="`as served`, and `without DCIA` where DCIA took part in any split."
    )
    skipped: list[str] = Field(description="The files that were left out, each with its reason.")

    def table(self) -> list[list[str]]:
        """A header and a row for each result: percentages, with their spread over the splits."""
        rows = [["", *(f"Rank {rank}" for rank in SHOWN_RANKS), "mAP"]]
        for name, summary in self.results.items():
            means, deviations = (
                [*(each.cmc[rank - 1] for rank in SHOWN_RANKS), each.mean_average_precision]
                for each in (summary.mean, summary.deviation)
            )
            cell = "{:.1f} ± {:.1f}" if len(summary.splits) > 1 else "{:.1f}"
            cells = (cell.format(100 * m, 100 * d) for m, d in zip(means, deviations, strict=True))
            rows.append([name, *cells])
        return rows
