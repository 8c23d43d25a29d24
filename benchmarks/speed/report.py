"""A run's figures, and their ratios against the targets, as Markdown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.speed.peers import TORCH
from benchmarks.speed.plan import REFERENCE, Figure, Plan

MILLION = 1_000_000

Key = tuple[str, Figure, int]


@dataclass(frozen=True)
class Target:
    """A figure, or one over another, and the bound that it must keep."""

    name: str
    over: Key
    under: Key | None
    required: float
    goal: float | None = None
    at_least: bool = False


def _against_the_peer(
    preset: str, search: tuple[float, float], upload: tuple[float, float]
) -> Iterator[Target]:
    def at_reference(figure: Figure, *contenders: str) -> tuple[Key, Key]:
        return (contenders[0], figure, REFERENCE), (contenders[1], figure, REFERENCE)

    name = f"`{preset}` {{}} at 10,000, times as fast as torchreid"
    yield Target(name.format("search"), *at_reference(Figure.P50, TORCH, preset), *search, True)
    yield Target(name.format("upload"), *at_reference(Figure.UPLOAD, preset, TORCH), *upload, True)


def _at_scale(preset: str) -> Iterator[Target]:
    def sizes(figure: Figure) -> tuple[Key, Key]:
        return (preset, figure, MILLION), (preset, figure, REFERENCE)

    name = f"`{preset}` {{}} at 1,000,000 over that at 10,000"
    yield Target(name.format("search time"), *sizes(Figure.P50), 1.5, 1.1)
    yield Target(name.format("upload time"), *sizes(Figure.UPLOAD)[::-1], 2)
    yield Target(name.format("deletion time"), *sizes(Figure.DELETION), 2)
    yield Target(name.format("listing time"), *sizes(Figure.LISTING), 2)
    busy, rest = (preset, Figure.RETRAINING, REFERENCE), (preset, Figure.P50, REFERENCE)
    yield Target(f"`{preset}` search p50 during a retrain over that at rest", busy, rest, 2.5, 1.5)
    for figure, how in ((Figure.START, "with no saved index"), (Figure.RESTART, "with one")):
        name = f"`{preset}` start-up at 1,000,000 over an empty one, {how}"
        yield Target(name, (preset, figure, MILLION), (preset, Figure.START, 0), 30)
    yield Target(f"`{preset}` memory at 1,000,000, GB", (preset, Figure.MEMORY, MILLION), None, 3)


TARGETS = (
    *_against_the_peer("default", search=(1, 2), upload=(1.25, 3)),
    *_against_the_peer("fast", search=(4, 10), upload=(4, 10)),
    Target(
        "`fast` rank-1, % (the target is for VIPeR)",
        ("fast", Figure.RANK1, 0),
        None,
        60,
        at_least=True,
    ),
    *_at_scale("default"),
    *_at_scale("fast"),
)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _figures(plan: Plan) -> str:
    contenders = dict.fromkeys(key[0] for key in plan.figures)
    sizes = [0, *plan.sizes]
    rows = []
    for figure in Figure:
        for contender in contenders:
            values = [plan.figures.get((contender, figure, size)) for size in sizes]
            if any(value is not None for value in values):
                cells = ["" if value is None else _number(value) for value in values]
                rows.append([figure, f"`{contender}`", *cells])
    return _table(["Figure", "Contender", "Empty or any", *(f"{n:,}" for n in plan.sizes)], rows)


def _ratios(plan: Plan) -> str:
    rows = []
    for target in TARGETS:
        if all(key in plan.figures for key in (target.over, target.under) if key):
            value = plan.figures[target.over] / (plan.figures[target.under] if target.under else 1)
            met = value >= target.required if target.at_least else value <= target.required
            sign = "≥" if target.at_least else "≤"
            bounds = [f"{sign} {each}" if each else "" for each in (target.required, target.goal)]
            rows.append([target.name, _number(value), *bounds, "yes" if met else "**no**"])
    return _table(["Ratio or figure", "Measured", "Required", "Goal", "Met"], rows)


def report(plan: Plan) -> str:
    note = (
        f"Each gallery holds {len(plan.crops.gallery)} real crops. The rest of it is mixed and "
        f"perturbed real descriptors. Training read {len(plan.crops.training)} images."
    )
    return f"{_figures(plan)}\n\n{note}\n\n{_ratios(plan)}"
