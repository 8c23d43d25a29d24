"""A ranking and its decision, in words and as a table."""

from reidserve.cli.output import percent, print_table, say
from reidserve.client.results import Answer, Decided, Explanation, Result


def decision_of(answer: Decided) -> str:
    """The decision in words, with its model and threshold."""
    decided = f"{answer.decision.replace('_', ' ')} (model {answer.model_id}"
    if not (threshold := answer.threshold):
        return f"{decided} gives no probabilities; train on more labelled people)"
    kind = "extrapolated threshold" if threshold.extrapolated else "threshold"
    among = f" among {threshold.people:,} people" if threshold.people > 1 else ""
    rate = f"{100 * threshold.false_match_rate:g}%"
    return f"{decided}, {kind} {threshold.score:.3f} for {rate} false matches{among})"


def print_decision(answer: Decided) -> None:
    say(f"Decision: {decision_of(answer)}")
    for warning in answer.warnings:
        say(f"Warning: {warning.message}")


def print_answer(answer: Answer) -> None:
    """Print the decision and a table of the results, leaving out empty columns."""
    print_decision(answer)
    rows = [_row(result) for result in answer.results]
    if not rows:
        say("No image is in the gallery and passes the filters.")
        return
    headers = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    print_table(headers, ([row[name] for name in headers] for row in rows))


def print_explanations(answer: Answer) -> None:
    """Print each result's shares by body region, and its ranks before and after DCIA."""
    explained = {
        each.rank: _reasons(each.explanation) for each in answer.results if each.explanation
    }
    if not explained:
        return
    names = next(iter(explained.values()))
    print()
    say("Each region's share of the lead, and each representation's rank before > after DCIA:")
    print_table(
        ["result", *map(str, explained)],
        ([name, *(reasons[name] for reasons in explained.values())] for name in names),
    )


def _row(result: Result) -> dict[str, object]:
    return {
        "rank": result.rank,
        "image": result.image_id,
        "identity": result.identity,
        "camera": result.camera,
        "track": result.track,
        "track_id": result.track_id,
        "captured": None if result.track else result.captured_at,
        "first seen": result.first_seen,
        "last seen": result.last_seen,
        "score": f"{result.score:.3f}",
        "track score": None if result.track_score is None else f"{result.track_score:.3f}",
        "probability": percent(result.probability),
        "match": result.match,
    }


def _reasons(explanation: Explanation) -> dict[str, str]:
    shares = {region: f"{share:+.0%}" for region, share in explanation.regions.items()}
    return shares | {name: f"{old}>{new}" for name, (old, new) in explanation.ranks.items()}
