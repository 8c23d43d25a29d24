"""Why results stand where they do."""

import numpy as np

from reidserve.arrays import Halves, Ints
from reidserve.matching.matcher import Matcher
from reidserve.matching.ranking.similarity import by_block
from reidserve.records.search import Explanation


def explain(matcher: Matcher, shots: Halves, candidates: Halves, which: Ints) -> list[Explanation]:
    """Explain some of the candidates that `Matcher.rank` was given, by their numbers."""
    probe, gallery = matcher.probe(shots), matcher.blocks(candidates)
    weight = matcher.ranker.aggregation.dcia_weight
    [lists] = matcher.ranker.bind(gallery).lists(probe[None])
    ranks = {name: (each.ranks + 1, each.post_ranked(weight) + 1) for name, each in lists.items()}
    mean = matcher.prefilter.similarity
    by_blocks = np.vecdot(by_block(probe[None], mean.cross) + by_block(gallery, mean.own), gallery)
    region_of = [fitted.block.name.rpartition("/")[2] for fitted in matcher.reduction.blocks]
    regions = sorted(set(region_of))
    leads = (by_blocks - by_blocks.mean(axis=0)) @ np.equal.outer(region_of, regions)
    shares = leads / np.maximum(np.abs(leads).sum(axis=1, keepdims=True), 1e-12)
    return [
        Explanation(
            ranks={
                name: (int(before[i]), int(after[i])) for name, (before, after) in ranks.items()
            },
            regions=dict(zip(regions, shares[i].tolist(), strict=True)),
        )
        for i in which
    ]
