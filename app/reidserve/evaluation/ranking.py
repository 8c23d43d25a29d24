"""Ranking a whole gallery for many probes, one at a time, just as a search does."""

from collections.abc import Iterator

import numpy as np

from reidserve.arrays import Halves, Ints
from reidserve.matching.matcher import SMALL_GALLERY, Matcher

_PROBES_AT_ONCE = 128


def rank_gallery(matcher: Matcher, probes: Halves, gallery: Halves) -> Iterator[Ints]:
    """Each probe's order of the gallery. It sees neither labels nor the other probes."""
    bound = matcher.ranker.bind(matcher.blocks(gallery))
    if len(gallery) <= SMALL_GALLERY:
        yield from (bound.rank(probe).order for probe in matcher.blocks(probes))
        return
    index = matcher.index_vectors(gallery, bound.terms)
    for some in np.split(probes[:, None], range(_PROBES_AT_ONCE, len(probes), _PROBES_AT_ONCE)):
        rough = np.stack([matcher.index_query(shots) for shots in some]) @ index.T
        best = np.argpartition(-rough, matcher.shortlist - 1, axis=1)[:, : matcher.shortlist]
        exact = bound.scores(matcher.blocks(some[:, 0]))
        for shots, shortlist, scores in zip(some, np.sort(best), exact, strict=True):
            head = matcher.rank(shots, gallery[shortlist], terms=bound.terms[shortlist]).order
            scores[shortlist] = np.inf
            yield np.concatenate([shortlist[head], np.argsort(-scores)[len(shortlist) :]])
