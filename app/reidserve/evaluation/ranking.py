"""Ranking a whole gallery for many probes, one at a time, just as a search does."""

from collections.abc import Iterator

import numpy as np

from reidserve.arrays import Halves, Ints
from reidserve.matching.matcher import SMALL_GALLERY, Matcher
from reidserve.matching.ranking.ranker import best_first
from reidserve.matching.ranking.similarity import Scorer


def rank_gallery(matcher: Matcher, probes: Halves, gallery: Halves) -> Iterator[Ints]:
    """Each probe's order of the gallery. It sees neither labels nor the other probes."""
    if len(gallery) <= SMALL_GALLERY:
        bound = matcher.ranker.bind(matcher.blocks(gallery))
        yield from (bound.rank(probe).order for probe in matcher.blocks(probes))
        return
    index = matcher.index_vectors(gallery)
    exact = Scorer.of(matcher.prefilter.similarity, matcher.blocks(gallery))
    for shots in probes[:, None]:
        shortlist = np.sort(best_first(index @ matcher.index_query(shots))[: matcher.shortlist])
        tail = best_first(exact.scores(matcher.blocks(shots))[0])
        head = shortlist[matcher.rank(shots, gallery[shortlist]).order]
        yield np.concatenate([head, tail[~np.isin(tail, shortlist)]])
