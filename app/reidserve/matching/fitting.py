"""Fitting every representation of a preset to pairs of reduced vectors."""

from collections.abc import Sequence

import numpy as np

from reidserve.arrays import Floats, Ints
from reidserve.matching.presets import Group, Preset
from reidserve.matching.ranker import Aggregation, Ranker, Representation
from reidserve.matching.similarity import Similarity
from reidserve.progress import Progress


def _places(preset: Preset, groups: Sequence[Group]) -> Ints:
    return np.array([preset.blocks.index(block) for group in groups for block in group])


def _learn(preset: Preset, group: Group, left: Floats, right: Floats, people: Ints) -> Similarity:
    """A similarity on one group's blocks, scaled so that other people's scores deviate by 1."""
    weights = np.array([block.weight for block in group], np.float32)
    learned = preset.learner.fit(left, right, people, weights)
    strangers = np.ma.masked_array(learned.scores(left, right), people[:, None] == people)
    deviation = max(float(np.sqrt(strangers.var(axis=1).mean())), 1e-6)
    return Similarity(learned.cross / deviation, learned.own / deviation)


def _mean(parts: Sequence[Similarity]) -> Similarity:
    """The mean of similarities on blocks that lie one after another."""
    return Similarity(
        np.concatenate([part.cross for part in parts]) / len(parts),
        np.concatenate([part.own for part in parts]) / len(parts),
    )


def fit_ranker(
    preset: Preset,
    left: Floats,
    right: Floats,
    people: Ints,
    dcia_weight: float,
    progress: Progress,
) -> Ranker:
    """Learn from matching pairs, (pairs, the preset's blocks, components) each.

    The result aggregates all representations. DCIA is trained unless its weight is zero.
    """
    learned: dict[Group, Similarity] = {}
    representations = {}
    for done, (name, groups) in enumerate(preset.representations.items()):
        progress("learning similarities", done / len(preset.representations))
        for group in groups:
            if group not in learned:
                own = _places(preset, [group])
                learned[group] = _learn(preset, group, left[:, own], right[:, own], people)
        blocks = _places(preset, groups)
        first, second = _mean([learned[group] for group in groups]), None
        if dcia_weight:
            remainders = preset.dcia.training_pairs(
                first, left[:, blocks], right[:, blocks], people
            )
            ends = np.cumsum([len(group) for group in groups])[:-1]
            lefts, rights = (np.split(side, ends, axis=1) for side in remainders)
            second = _mean(
                [_learn(preset, *each, people) for each in zip(groups, lefts, rights, strict=True)]
            )
        representations[name] = Representation(blocks, first, second)
    return Ranker(representations, Aggregation(tuple(representations), dcia_weight), preset.dcia)
