"""Held-out people, on whom a model's weights, shares and calibration are chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reidserve.arrays import Floats, Ints
from reidserve.cues.features import Features
from reidserve.matching.calibration import FALSE_MATCH_RATE, Calibration
from reidserve.matching.learning.pairs import Pairs, Separation
from reidserve.matching.learning.sample import reduce_rows
from reidserve.matching.learning.shares import SingleShotSearches, context_share, precision
from reidserve.matching.learning.weighing import weigh
from reidserve.matching.presets import Preset
from reidserve.matching.ranking.ranker import Aggregation, Ranker
from reidserve.matching.reduction import Reduction
from reidserve.records.models import Validation

FEWEST_PEOPLE = 16
"""With fewer people than this to divide, nothing is held out."""

FEWEST_TO_CALIBRATE = 16
"""Fewer held-out people say too little of how strangers score."""

FINAL_TAIL = 0.12
"""Trained on everyone, the final model gives look-alikes slightly lower scores than the trial.

Their tail is shorter by this much times the share of people that the trial lacked.
"""

MOST_HELD_OUT = 400
MOST_HELD_OUT_PAIRS = 1200
CMC_RANKS = 20


def hold_out(pairs: Pairs, share: float, seen: Ints) -> Pairs | None:
    """The pairs of the people to validate on, or None if no honest validation is possible.

    People whom a network has `seen` are never among them.
    """
    first = pairs.one_each()
    for separation in (Separation.CAMERAS, Separation.TRACKS, Separation.TIME):
        separated = first.person[first.separation <= separation]
        eligible = np.setdiff1d(separated, seen)
        if share and len(eligible) >= FEWEST_PEOPLE:
            count = min(MOST_HELD_OUT, int(share * len(separated)))
            chosen = np.random.default_rng(0).permutation(eligible)[:count]
            return pairs.select(np.flatnonzero(np.isin(pairs.person, chosen))[:MOST_HELD_OUT_PAIRS])
    return None


@dataclass(frozen=True)
class HeldOut:
    """Pairs of people whom a trial model has not seen, and its vectors for their images."""

    pairs: Pairs
    vectors: Floats
    """(images, blocks, components)."""

    @classmethod
    def of(cls, pairs: Pairs, features: Features, reduction: Reduction) -> Self:
        images, numbers = np.unique([pairs.left, pairs.right], return_inverse=True)
        left, right = numbers.reshape(2, -1)
        vectors = reduce_rows(reduction, features, images)
        return cls(Pairs(left, right, pairs.person, pairs.separation), vectors)

    def weigh(self, trial: Ranker, weights: Mapping[str, float]) -> dict[str, float]:
        """Adjust the members' weights, with each pair's left image probing all right images."""
        pairs = self.pairs
        images, firsts, own = np.unique(pairs.right, return_index=True, return_inverse=True)
        gallery, people, rows = self.vectors[images], pairs.person[firsts], np.arange(len(pairs))
        scores = {}
        for name, member in trial.members.items():
            each = member.similarity.scores(
                *map(member.select, (self.vectors[pairs.left], gallery))
            )
            scores[name] = np.column_stack([each[rows, own], each])
        shown = np.column_stack([np.ones(len(pairs), bool), pairs.person[:, None] != people])
        shares = (pairs.person[:, None] == pairs.person).sum(axis=1) ** -0.5
        return weigh(weights, scores, shown, shares)

    def calibrate(self, trial: Ranker, final_people: int) -> Calibration | None:
        """Measure how strangers and true matches score, for the model on all `final_people`.

        A search does not say which camera took the probe, and strangers under one camera may look
        more alike. So strangers are measured across the pairs and among all images, and the
        stricter result stands.
        """
        pairs = self.pairs
        held = len(np.unique(pairs.person))
        if held < FEWEST_TO_CALIBRATE:
            return None
        stretch = 1 - FINAL_TAIL * held / final_people
        blocks, components = self.vectors.shape[1:]
        scores = trial.mean_similarity((blocks, components)).scores(self.vectors, self.vectors)
        people = np.empty(len(scores), np.int64)
        people[pairs.left] = people[pairs.right] = pairs.person
        matches = np.empty(len(scores), np.float32)
        matches[pairs.left] = matches[pairs.right] = scores[pairs.left, pairs.right]

        def fit(probes: Ints, gallery: Ints) -> Calibration:
            among = scores[np.ix_(probes, gallery)]
            return Calibration.fit(among, people[probes], people[gallery], matches[probes], stretch)

        everyone = np.arange(len(scores))
        both = fit(np.unique(pairs.left), np.unique(pairs.right)), fit(everyone, everyone)
        return max(both, key=lambda each: each.threshold(FALSE_MATCH_RATE, 100, 100).score)

    def accepted_share(self, trial: Ranker, calibration: Calibration, people: int) -> float:
        """The share of true matches that come first and pass the threshold for `people`."""
        pairs = self.pairs.one_each()
        blocks, components = self.vectors.shape[1:]
        similarity = trial.mean_similarity((blocks, components))
        scores = similarity.scores(self.vectors[pairs.left], self.vectors[pairs.right])
        best = np.stack([scores.max(axis=0), scores.max(axis=1)])
        threshold = calibration.threshold(FALSE_MATCH_RATE, people, people).score
        return float(np.mean(scores.diagonal() >= np.maximum(best, threshold)))

    def validate(self, trial: Ranker, preset: Preset) -> tuple[Aggregation, Validation]:
        """Choose each stage's share, and measure the result on each person's first pair."""
        pairs = self.pairs.one_each()
        searches = SingleShotSearches.of(trial, self.vectors[pairs.left], self.vectors[pairs.right])
        chosen = searches.choose(preset)
        found = searches.places(chosen)
        scores = replace(trial, aggregation=chosen).bind(self.vectors).scores(self.vectors)
        chosen = replace(chosen, context_weight=context_share(scores, self.pairs, preset))
        widest = max(trial.representations.values(), key=len)
        return chosen, Validation(
            separation=Separation(pairs.separation.max()).name.lower(),
            people=len(pairs),
            rank1=float(np.mean(found == 0)),
            mean_average_precision=float(precision(found).mean()),
            cmc=[float(np.mean(found <= place)) for place in range(min(CMC_RANKS, len(pairs)))],
            rank1_by_representation=searches.rank1_by_representation(chosen.dcia_weight),
            representations=list(chosen.representations),
            calibrated=len(pairs) >= FEWEST_TO_CALIBRATE,
            dcia_weight=chosen.dcia_weight,
            stuart_weight=chosen.stuart_weight,
            context_weight=chosen.context_weight,
            weights=dict(widest),
        )
