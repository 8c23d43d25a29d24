"""Fitting every similarity of a preset to pairs of reduced vectors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reidserve.arrays import Bools, Floats, Ints
from reidserve.matching.presets import Preset
from reidserve.matching.ranking.ranker import Aggregation, Member, Ranker, join
from reidserve.matching.ranking.similarity import Similarity
from reidserve.progress import Progress, within

PRIOR = "day one"
"""The name of the member that a built-in model contributes."""


@dataclass(frozen=True)
class Examples:
    """Matching pairs, (pairs, blocks, components) on each side, and whom they show."""

    left: Floats
    right: Floats
    people: Ints
    typical: Bools
    """The pairs that set the scale of the scores, (pairs,)."""

    def on(self, blocks: Ints) -> "Examples":
        """The same pairs, with only these blocks."""
        return replace(self, left=self.left[:, blocks], right=self.right[:, blocks])

    def standardise(self, similarity: Similarity) -> Similarity:
        """Shift and scale a similarity so that strangers' scores have mean 0 and deviation 1."""
        scores = similarity.scores(self.left[self.typical], self.right[self.typical])
        strangers = self.people[self.typical, None] != self.people[self.typical]
        deviation = max(float(np.sqrt(scores.var(axis=1, where=strangers).mean())), 1e-3)
        return similarity.plus(-scores.mean(where=strangers)).times(1 / deviation)


def _learn(preset: Preset, name: str, examples: Examples) -> Similarity:
    weights = np.array([block.weight for block in preset.groups[name].blocks], np.float32)
    learned = preset.learner.fit(examples.left, examples.right, examples.people, weights)
    return examples.standardise(learned.against_hubs(preset.hub_penalty))


def mixtures(preset: Preset, weights: Mapping[str, float]) -> dict[str, dict[str, float]]:
    """Each representation's members, with weights that sum to 1."""
    mixed = {}
    for name, groups in preset.representations.items():
        members = [member for member in (*groups, PRIOR) if member in weights]
        total = sum(weights[member] for member in members)
        mixed[name] = {member: weights[member] / total for member in members}
    return mixed


def fit_ranker(
    preset: Preset,
    examples: Examples,
    weights: Mapping[str, float],
    prior: Similarity | None,
    dcia_weight: float,
    progress: Progress,
) -> Ranker:
    """Learn a similarity for each group, and DCIA's second one unless its weight is zero.

    The examples hold the preset's blocks, and then those of the `prior`.
    """
    dimension = examples.left.shape[2]
    members, learned = {}, [name for name, group in preset.groups.items() if group.learned]
    for done, (name, group) in enumerate(preset.groups.items()):
        progress("learning similarities", done / len(preset.groups) / 2)
        blocks = np.array([preset.blocks.index(block) for block in group.blocks])
        own = examples.on(blocks)
        if group.learned:
            members[name] = Member(blocks, _learn(preset, name, own))
        else:
            members[name] = Member(
                blocks, own.standardise(Similarity.cosine(len(blocks), dimension))
            )
    if prior:
        blocks = np.arange(len(preset.blocks), examples.left.shape[1])
        members[PRIOR] = Member(blocks, examples.on(blocks).standardise(prior.padded(dimension)))

    representations = mixtures(preset, weights)
    for done, mixture in enumerate(representations.values() if dcia_weight else ()):
        within(progress, 0.5, 1)("learning DCIA", done / len(representations))
        # A member learns from the rankings of the first representation that it belongs to.
        waiting = [n for n in mixture if n in learned and members[n].post_ranking is None]
        if not waiting:
            continue
        joined = join(members, mixture)
        own = examples.on(joined.blocks)
        left, right = preset.dcia.training_pairs(joined.similarity, own.left, own.right, own.people)
        for name in waiting:
            places = np.flatnonzero(np.isin(joined.blocks, members[name].blocks))
            second = _learn(preset, name, replace(own, left=left, right=right).on(places))
            members[name] = replace(members[name], post_ranking=second)
    return Ranker(
        members, representations, Aggregation(tuple(representations), dcia_weight), preset.dcia
    )
