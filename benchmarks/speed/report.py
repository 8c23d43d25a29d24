"""A run's figures and their ratios, as Markdown."""

from collections.abc import Iterator, Sequence

from benchmarks.speed.plan import PEERS, REFERENCE, TORCH, Figure, Key, Plan
from reidserve.matching.presets import PRESET_NAMES

MILLION = 1_000_000


def _compared(preset: str) -> Iterator[tuple[str, Key, Key]]:
    """Each ratio's name, and the figures above and below its line."""

    def sizes(figure: Figure) -> tuple[Key, Key]:
        return (preset, figure, MILLION), (preset, figure, REFERENCE)

    for peer in PEERS:
        for name, figure in (
            ("search", Figure.P50),
            ("with 8 clients", Figure.CLIENTS),
            ("upload", Figure.UPLOAD),
        ):
            ours, theirs = (preset, figure, REFERENCE), (peer, figure, REFERENCE)
            over, under = (theirs, ours) if figure == Figure.P50 else (ours, theirs)
            yield f"{name} at 10,000, times as fast as `{peer}`", over, under
    name = f"warm start, times as fast as `{TORCH}`"
    yield name, (TORCH, Figure.START, 0), (preset, Figure.START, 0)
    name = "{} time at 1,000,000 over that at 10,000"
    yield name.format("search"), *sizes(Figure.P50)
    yield name.format("upload"), *sizes(Figure.UPLOAD)[::-1]
    yield name.format("deletion"), *sizes(Figure.DELETION)
    yield name.format("listing"), *sizes(Figure.LISTING)
    busy, rest = (preset, Figure.RETRAINING, REFERENCE), (preset, Figure.P50, REFERENCE)
    yield "search p50 during a retrain over that at rest", busy, rest
    for figure, how in ((Figure.START, "with no saved index"), (Figure.RESTART, "with one")):
        name = f"start-up at 1,000,000 over an empty one, {how}"
        yield name, (preset, figure, MILLION), (preset, Figure.START, 0)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _figures(plan: Plan) -> str:
    contenders = dict.fromkeys(key[0] for key in plan.figures)
    sizes = sorted({0, *(key[2] for key in plan.figures)})
    rows = []
    for figure in Figure:
        for contender in contenders:
            values = [plan.figures.get((contender, figure, size)) for size in sizes]
            if any(value is not None for value in values):
                cells = ["" if value is None else _number(value) for value in values]
                rows.append([figure, f"`{contender}`", *cells])
    return _table(["Figure", "Contender", "Empty or any", *(f"{n:,}" for n in sizes[1:])], rows)


def _ratios(plan: Plan) -> str:
    rows = [
        [f"`{preset}` {name}", _number(plan.figures[over] / plan.figures[under])]
        for preset in PRESET_NAMES
        for name, over, under in _compared(preset)
        if over in plan.figures and under in plan.figures
    ]
    return _table(["Ratio", "Measured"], rows)


def report(plan: Plan) -> str:
    note = (
        f"Each gallery holds {len(plan.crops.gallery)} real crops. The rest of it is mixed and "
        f"perturbed real descriptors. Training read {len(plan.crops.training)} images."
    )
    return f"{_figures(plan)}\n\n{note}\n\n{_ratios(plan)}"
