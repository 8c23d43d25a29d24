"""From reduced vectors to a ranking: each representation's list, DCIA, Stuart, then context."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import numpy as np

from reidserve.arrays import Doubles, Floats, Ints
from reidserve.matching.ranking.compensation import Compensation, compensated
from reidserve.matching.ranking.context import LEADERS, Context
from reidserve.matching.ranking.dcia import Dcia, Peers, content_set
from reidserve.matching.ranking.similarity import Scorer, Similarity, flat
from reidserve.matching.ranking.stuart import stuart

HEAD = 50
"""How many candidates Stuart's method orders. The rest follow by exact score."""


@dataclass(frozen=True)
class Member:
    """One way to compare two images: some of the blocks, and what was learned on them."""

    blocks: Ints
    similarity: Similarity
    post_ranking: Similarity | None = None
    """DCIA's second similarity. Where there is none, the first serves."""

    def select(self, vectors: Floats) -> Floats:
        """The member's blocks of (images, blocks, components). A run of them is not copied."""
        return vectors[:, self._places]

    @cached_property
    def _places(self) -> Ints | slice:
        is_run = (np.diff(self.blocks) == 1).all()
        return slice(self.blocks[0], self.blocks[-1] + 1) if is_run else self.blocks


Mixture = Mapping[str, float]
"""A representation: a weighted sum of members, by their names."""


def join(members: Mapping[str, Member], mixture: Mixture) -> Member:
    """A representation as one member, with its members' blocks one after another."""

    def chain(parts: Sequence[Similarity]) -> Similarity:
        scaled = [part.times(weight) for part, weight in zip(parts, mixture.values(), strict=True)]
        return Similarity(
            np.concatenate([part.cross for part in scaled]),
            np.concatenate([part.own for part in scaled]),
        )

    used = [members[name] for name in mixture]
    return Member(
        np.concatenate([each.blocks for each in used]),
        chain([each.similarity for each in used]),
        chain([each.post_ranking or each.similarity for each in used]),
    )


@dataclass(frozen=True)
class Aggregation:
    """What validation chose. A stage with a weight of 0 does not run."""

    representations: tuple[str, ...]
    """The best n."""
    dcia_weight: float
    """DCIA's share of the score that orders a content set: 0 for none, 1 as in the paper."""
    stuart_weight: float = 1
    """The share of Stuart's method in the order of several lists. Their mean score has the rest."""
    context_weight: float = 0
    """The share of the shortlist's context, where people have several images in it."""

    @property
    def is_plain(self) -> bool:
        """Whether the order is that of the candidates' own scores."""
        has_stuart = self.stuart_weight and len(self.representations) > 1
        return not (self.dcia_weight or has_stuart or self.context_weight)


@dataclass(frozen=True)
class Ranking:
    """Candidates in order."""

    order: Ints
    """Their numbers, best first."""
    scores: Doubles
    """The own score of the candidate at each place. Post-ranking may put a lower one first."""

    def in_context(self, context: Context | None, weight: float) -> "Ranking":
        """With the candidates reordered by their context, if they have one."""
        if context is None:
            return self
        places = context.reorder(np.sort(self.scores)[::-1], weight)
        return Ranking(self.order[places], self.scores[places])

    def best_of_each(self, groups: Ints, count: int) -> "Ranking":
        """Only the first candidate of each of the first `count` groups, (candidates,)."""
        _, firsts = np.unique(groups[self.order], return_index=True)
        places = np.sort(firsts)[:count]
        return Ranking(self.order[places], self.scores[places])


@dataclass(frozen=True)
class RankingList:
    """One representation's view of the candidates."""

    scores: Floats
    ranks: Ints
    """Each candidate's place before post-ranking, from 0."""
    content: Ints
    """The first few candidates, best first; none where DCIA did not run."""
    rescored: Floats
    _post_ranked: dict[float, Ints] = field(default_factory=dict, init=False)

    def post_ranked(self, dcia_weight: float) -> Ints:
        """Each candidate's place after DCIA."""
        if len(self.content) < 2 or dcia_weight == 0:
            return self.ranks
        if dcia_weight not in self._post_ranked:
            blended = (1 - dcia_weight) * self.scores[self.content] + dcia_weight * self.rescored
            ranks = self._post_ranked[dcia_weight] = self.ranks.copy()
            ranks[self.content[best_first(blended)]] = np.arange(len(self.content))
        return self._post_ranked[dcia_weight]


def best_first(scores: Floats | Doubles) -> Ints:
    """Sort downward, with ties in their given order."""
    return np.argsort(-scores, kind="stable")


def aggregate(
    lists: Sequence[RankingList], dcia_weight: float, stuart_weight: float = 1
) -> Ranking:
    """Join the lists by Stuart's method.

    Q depends on ranks alone, so it says nothing of how alike two images are. The scores reported
    are the lists' mean exact scores instead.
    """
    exact = np.array([each.scores for each in lists], np.float64).mean(axis=0)
    if len(lists) == 1:
        order = np.argsort(lists[0].post_ranked(dcia_weight))
        return Ranking(order, exact[order])
    order = best_first(exact)
    if not stuart_weight:
        return Ranking(order, exact[order])
    head = order[:HEAD]
    ranks = np.stack([each.post_ranked(dcia_weight)[head] for each in lists], axis=1)
    voted = head[np.argsort(stuart((ranks + 1) / len(exact)), kind="stable")]
    # Stuart's score for a candidate is the exact score of the place that it gives it.
    blended = stuart_weight * exact[head] + (1 - stuart_weight) * exact[voted]
    order[:HEAD] = voted[best_first(blended)]
    return Ranking(order, exact[order])


@dataclass(frozen=True)
class Ranker:
    """Everything learned after the reduction. Vectors are (images, blocks, components)."""

    members: Mapping[str, Member]
    representations: Mapping[str, Mixture]
    aggregation: Aggregation
    dcia: Dcia
    compensation: Compensation | None = None

    @cached_property
    def joined(self) -> dict[str, Member]:
        """The representations that are aggregated."""
        names = self.aggregation.representations
        return {name: join(self.members, self.representations[name]) for name in names}

    @cached_property
    def mixtures(self) -> dict[str, Mixture]:
        """Each aggregated list as a weighted sum of `used`."""
        alone = len(self.joined) == 1
        return {name: {name: 1.0} if alone else self.representations[name] for name in self.joined}

    @cached_property
    def used(self) -> dict[str, Member]:
        """What is scored. Several lists share their members, and a single one is scored whole."""
        if len(self.joined) == 1:
            return self.joined
        names = {name for mixture in self.mixtures.values() for name in mixture}
        return {name: self.members[name] for name in sorted(names)}

    @cached_property
    def mean_weights(self) -> Floats:
        """Each used member's weight in the lists' mean score, (members,)."""
        weights = [[each.get(name, 0) for name in self.used] for each in self.mixtures.values()]
        return np.asarray(np.mean(weights, axis=0), np.float32)

    def terms(self, vectors: Floats) -> Floats:
        """What each image adds to all its scores under each used member, (images, members)."""
        terms = [each.similarity.terms(each.select(vectors)) for each in self.used.values()]
        return np.stack(terms, axis=1)

    def bind(self, candidates: Floats, terms: Floats | None = None) -> "BoundRanker":
        """Get ready to rank these candidates for any number of probes."""
        terms = self.terms(candidates) if terms is None else terms
        scorers = {
            name: Scorer(member.similarity, flat(member.select(candidates)), own)
            for (name, member), own in zip(self.used.items(), terms.T, strict=True)
        }
        return BoundRanker(self, candidates, terms, scorers)

    def mean_similarity(self, shape: tuple[int, int]) -> Similarity:
        """The mean exact score of the aggregated lists, as one similarity over all blocks."""
        cross, own = np.zeros((2, *shape, shape[1]), np.float32)
        for each in self.joined.values():
            cross[each.blocks] += each.similarity.cross
            own[each.blocks] += each.similarity.own
        return Similarity(cross, own).times(1 / len(self.joined))


@dataclass(frozen=True)
class BoundRanker:
    """A ranker and its candidates."""

    ranker: Ranker
    candidates: Floats
    terms: Floats
    scorers: Mapping[str, Scorer]

    def lists(self, probes: Floats) -> list[dict[str, RankingList]]:
        """Each representation's list for each probe. No probe affects another's."""
        scores = self._scores(probes)
        # Several probes share most of their peers, which are quicker to score all at once.
        everyone = cache(lambda: self._scores(self.candidates))

        def peers(name: str, some: Ints) -> Floats:
            if len(probes) > 1:
                return everyone()[name][some]
            return self._scores(self.candidates[some], [name])[name]

        return [
            {n: self._list(n, probe, scores[n][row], partial(peers, n)) for n in scores}
            for row, probe in enumerate(probes)
        ]

    def rank(self, probe: Floats) -> Ranking:
        """The final ranking for one probe, (blocks, components)."""
        [lists] = self.lists(probe[None])
        shares = self.ranker.aggregation
        ranking = aggregate(list(lists.values()), shares.dcia_weight, shares.stuart_weight)
        if not (shares.context_weight and len(self.candidates)):
            return ranking
        order = ranking.order
        [with_leaders] = self.scores(self.candidates[order[:LEADERS]].mean(axis=0, keepdims=True))
        context = Context.of(
            ranking.scores, with_leaders[order], lambda places: self._among(probe, order[places])
        )
        return ranking.in_context(context, shares.context_weight)

    def scores(self, probes: Floats) -> Floats:
        """The candidates' own scores, which are the lists' mean, (probes, candidates)."""
        return np.asarray(np.mean(list(self._scores(probes).values()), axis=0))

    def _among(self, probe: Floats, some: Ints) -> Floats:
        """The own scores among the probe and some candidates, (1 + some, 1 + some)."""
        ranker = self.ranker
        vectors = np.empty((1 + len(some), *probe.shape), np.float32)
        vectors[0] = probe
        # With any other mode, NumPy copies the rows twice.
        self.candidates.take(some, axis=0, out=vectors[1:], mode="clip")
        terms = np.concatenate([ranker.terms(probe[None]), self.terms[some]]) @ ranker.mean_weights
        scores = terms + terms[:, None]
        for member, weight in zip(ranker.used.values(), ranker.mean_weights, strict=True):
            own = member.select(vectors)
            scores += weight * (member.similarity.queries(own) @ flat(own).T)
        if ranker.compensation:
            return compensated(scores, ranker.compensation.lifts_among(vectors))
        return scores

    def _scores(self, probes: Floats, names: Sequence[str] = ()) -> dict[str, Floats]:
        """(probes, candidates) under these representations, or else all."""
        members, mixtures = self.ranker.used, self.ranker.mixtures
        of = cache(lambda name: self.scorers[name].scores(members[name].select(probes)))
        scores = {
            name: np.asarray(sum(weight * of(each) for each, weight in mixtures[name].items()))
            for name in names or self.ranker.joined
        }
        if not (compensation := self.ranker.compensation):
            return scores
        lifts = compensation.lifts(probes, self.candidates)
        return {name: compensated(each, lifts) for name, each in scores.items()}

    def _list(self, name: str, probe: Floats, scores: Floats, peers: Peers) -> RankingList:
        ranks = np.empty(len(scores), np.int64)
        ranks[best_first(scores)] = np.arange(len(scores))
        if not self.ranker.aggregation.dcia_weight:
            return RankingList(scores, ranks, ranks[:0], scores[:0])
        return RankingList(scores, ranks, *self._post_rank(name, probe, scores, peers))

    def _post_rank(
        self, name: str, probe: Floats, scores: Floats, peers: Peers
    ) -> tuple[Ints, Floats]:
        """The probe's content set, and the second similarity's scores for it (3.4.6)."""
        content = content_set(scores)
        if len(content) < 2:
            return content, scores[content]
        dcia, joined = self.ranker.dcia, self.ranker.joined[name]
        context = dcia.context_of(scores, content, peers)
        vectors = joined.select(np.concatenate([probe[None], self.candidates[content]]))
        remainders = dcia.remainders(vectors, vectors[1:], joined.select(self.candidates[context]))
        second = joined.post_ranking or joined.similarity
        return content, second.scores(remainders[:1], remainders[1:])[0]
