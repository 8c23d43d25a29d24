"""An evaluation's figures as a table."""

from reidserve.records.evaluations import Report

SHOWN_RANKS = (1, 5, 10, 20)


def table(report: Report) -> list[list[str]]:
    """A header and a row for each result: percentages, with their spread over the splits."""
    rows = [["", *(f"Rank {rank}" for rank in SHOWN_RANKS), "mAP"]]
    for name, summary in report.results.items():
        means, deviations = (
            [*(each.cmc[rank - 1] for rank in SHOWN_RANKS), each.mean_average_precision]
            for each in (summary.mean, summary.deviation)
        )
        cell = "{:.1f} ± {:.1f}" if len(summary.splits) > 1 else "{:.1f}"
        cells = (cell.format(100 * m, 100 * d) for m, d in zip(means, deviations, strict=True))
        rows.append([name, *cells])
    return rows
