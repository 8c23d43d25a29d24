"""From reduced vectors to a ranking: each representation's list, DCIA, then Stuart (Figure 1)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reidserve.arrays import Doubles, Floats, Ints
from reidserve.matching.dcia import Dcia
from reidserve.matching.similarity import Scorer, Similarity
from reidserve.matching.stuart import stuart

HEAD = 50
"""How many candidates Stuart's method orders. The rest follow by exact score."""


@dataclass(frozen=True)
class Representation:
    """One way to compare two images: some of the blocks, and what was learned on them."""

    blocks: Ints
    similarity: Similarity
    post_ranking: Similarity | None = None
    """DCIA's second similarity."""


@dataclass(frozen=True)
class Aggregation:
    """What validation chose."""

    representations: tuple[str, ...]
    """The best n."""
    dcia_weight: float
    """DCIA's share of the score that orders a content set: 0 for none, 1 as in the paper."""


@dataclass(frozen=True)
class Ranking:
    """Candidates in order."""

    order: Ints
    """Their numbers, best first."""
    scores: Doubles
    """The score at each place. It never rises."""


@dataclass(frozen=True)
class RankingList:
    """One representation's view of the candidates."""

    scores: Floats
    ranks: Ints
    """Each candidate's place before post-ranking, from 0."""
    content: Ints
    """The first few candidates, best first; none where DCIA did not run."""
    rescored: Floats

    def post_ranked(self, dcia_weight: float) -> Ints:
        """Each candidate's place after DCIA."""
        if len(self.content) < 2 or dcia_weight == 0:
            return self.ranks
        blended = (1 - dcia_weight) * self.scores[self.content] + dcia_weight * self.rescored
        ranks = self.ranks.copy()
        ranks[self.content[best_first(blended)]] = np.arange(len(self.content))
        return ranks


def best_first(scores: Floats | Doubles) -> Ints:
    """Sort downward, with ties in their given order."""
    return np.argsort(-scores, kind="stable")


def aggregate(lists: Sequence[RankingList], dcia_weight: float) -> Ranking:
    """Join the lists by Stuart's method.

    Q depends on ranks alone, so it says nothing of how alike two images are. The scores reported
    are the lists' mean exact scores instead, dealt out downward along the aggregated order.
    """
    exact = np.mean([each.scores for each in lists], axis=0, dtype=np.float64)
    order = best_first(exact)
    scores = exact[order]
    head = order[:HEAD]
    ranks = np.stack([each.post_ranked(dcia_weight)[head] for each in lists], axis=1)
    order[:HEAD] = head[np.argsort(stuart((ranks + 1) / len(exact)), kind="stable")]
    return Ranking(order, scores)


@dataclass(frozen=True)
class Ranker:
    """Everything learned after the reduction. Vectors are (images, blocks, components)."""

    representations: Mapping[str, Representation]
    aggregation: Aggregation
    dcia: Dcia

    def bind(self, candidates: Floats) -> "BoundRanker":
        """Get ready to rank these candidates for any number of probes."""
        scorers = {}
        for name in self.aggregation.representations:
            each = self.representations[name]
            scorers[name] = Scorer.of(each.similarity, candidates[:, each.blocks])
        return BoundRanker(self, scorers)

    def mean_similarity(self, shape: tuple[int, int]) -> Similarity:
        """The mean exact score of the aggregated lists, as one similarity over all blocks."""
        cross, own = np.zeros((2, *shape, shape[1]), np.float32)
        names = self.aggregation.representations
        for each in (self.representations[name] for name in names):
            cross[each.blocks] += each.similarity.cross / len(names)
            own[each.blocks] += each.similarity.own / len(names)
        return Similarity(cross, own)


@dataclass(frozen=True)
class BoundRanker:
    """A ranker and its candidates."""

    ranker: Ranker
    scorers: Mapping[str, Scorer]

    def lists(self, probe: Floats) -> dict[str, RankingList]:
        """Each representation's list for one probe, (blocks, components)."""
        lists = {}
        for name, scorer in self.scorers.items():
            representation = self.ranker.representations[name]
            own = probe[representation.blocks]
            scores = scorer.scores(own[None])[0]
            ranks = np.empty(len(scores), np.int64)
            ranks[best_first(scores)] = np.arange(len(scores))
            content, rescored = ranks[:0], scores[:0]
            if representation.post_ranking and self.ranker.aggregation.dcia_weight:
                second = representation.post_ranking
                content, rescored = self.ranker.dcia.rescore(second, scorer, own, scores)
            lists[name] = RankingList(scores, ranks, content, rescored)
        return lists

    def rank(self, probe: Floats) -> Ranking:
        """The final ranking for one probe."""
        return aggregate(list(self.lists(probe).values()), self.ranker.aggregation.dcia_weight)
