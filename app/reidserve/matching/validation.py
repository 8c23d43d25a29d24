"""Measuring a model on held-out people, to choose DCIA's weight and the best n (paper 4.6)."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel, Field

from reidserve.arrays import Doubles, Floats, Ints
from reidserve.matching.pairs import Pairs, Separation
from reidserve.matching.ranker import Aggregation, Ranker, RankingList, aggregate

FEWEST_PEOPLE = 16
"""With fewer people than this to divide, nothing is held out."""

MOST_HELD_OUT = 400
CMC_RANKS = 20


class Validation(BaseModel):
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
    dcia_weight: float


def hold_out(pairs: Pairs, share: float) -> Pairs | None:
    """One pair each of the people to validate on, or None if no honest validation is possible."""
    first = pairs.one_each()
    for separation in (Separation.CAMERAS, Separation.TRACKS, Separation.TIME):
        eligible = np.flatnonzero(first.separation <= separation)
        if len(eligible) >= FEWEST_PEOPLE:
            count = min(MOST_HELD_OUT, int(share * len(eligible)))
            return first.select(np.random.default_rng(0).permutation(eligible)[:count])
    return None


def _precision(places: Ints) -> Doubles:
    return 1 / (places + 1.0)


def _clear_best(options: Sequence[Ints]) -> int:
    """The option that places true matches best, but the first unless it is clearly beaten.

    A few hundred probes are noisy, so a gain counts only by what it exceeds its standard error.
    """
    gains = np.stack([_precision(places) - _precision(options[0]) for places in options])
    # A person's two probes are not independent, so the error is taken over people.
    by_person = gains.reshape(len(options), 2, -1).mean(axis=1)
    error = by_person.std(axis=1) / np.sqrt(by_person.shape[1])
    return int(np.argmax(by_person.mean(axis=1) - 1.5 * error))


def validate(
    trial: Ranker,
    left: Floats,
    right: Floats,
    separation: Separation,
    dcia_weights: Sequence[float],
) -> tuple[Aggregation, Validation]:
    """Choose the aggregation on held-out pairs, (people, blocks, components) each."""
    people = len(left)
    truth = np.tile(np.arange(people), 2)
    views: list[Mapping[str, RankingList]] = []
    for probes, gallery in ((left, right), (right, left)):
        bound = trial.bind(gallery)
        views += [bound.lists(probe) for probe in probes]

    def places(names: Sequence[str], weight: float) -> Ints:
        orders = np.stack([aggregate([v[name] for name in names], weight).order for v in views])
        return np.asarray(np.argmax(orders == truth[:, None], axis=1))

    names = list(trial.representations)
    weight = dcia_weights[_clear_best([places(names, weight) for weight in dcia_weights])]
    alone = {
        name: np.array([v[name].post_ranked(weight)[t] for v, t in zip(views, truth, strict=True)])
        for name in names
    }
    rank1 = {name: float(np.mean(alone[name] == 0)) for name in names}
    names.sort(key=lambda name: (-rank1[name], -_precision(alone[name]).mean()))
    sizes = range(len(names), min(1, len(names) - 1), -1)
    by_size = [places(names[:size], weight) for size in sizes]
    best = _clear_best(by_size)
    chosen, found = names[: sizes[best]], by_size[best]
    return Aggregation(tuple(chosen), weight), Validation(
        separation=separation.name.lower(),
        people=people,
        rank1=float(np.mean(found == 0)),
        mean_average_precision=float(_precision(found).mean()),
        cmc=[float(np.mean(found <= place)) for place in range(min(CMC_RANKS, people))],
        rank1_by_representation={name: rank1[name] for name in names},
        representations=chosen,
        dcia_weight=weight,
    )
