"""Post-ranking by Discriminant Context Information Analysis (paper 3.4).

The first few candidates of a list share something with the probe, which is why they are confused.
DCIA removes the appearance common to them and their neighbours, and lets a second similarity,
trained on such remainders, order them again. It never looks beyond the candidates it is given.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np

from reidserve.arrays import Floats, Ints
from reidserve.matching.ranking.similarity import Scorer, Similarity, flat
from reidserve.matching.reduction import unit

MOST_CONTENT = 20
"""A bound on the content set, and so on the time that DCIA takes."""

Peers = Callable[[Ints], Floats]
"""Scores some of the candidates against them all."""


@numba.njit(cache=True, nogil=True)
def content_set(scores: Floats) -> Ints:
    """The candidates that stand out at the top, best first (3.4.2).

    k-means splits the scores in three, and the best cluster is cut at its largest gap.
    """
    order = np.argsort(-scores, kind="mergesort")
    distance = -scores[order].astype(np.float64)
    total = np.concatenate((np.zeros(1), np.cumsum(distance)))
    size = len(scores)
    near, far = size // 3, 2 * size // 3
    for _ in range(50):
        if not 0 < near < far < size:
            break
        middle = (total[far] - total[near]) / (far - near)
        new_near = np.searchsorted(distance, (total[near] / near + middle) / 2)
        new_far = np.searchsorted(
            distance, (middle + (total[size] - total[far]) / (size - far)) / 2
        )
        if new_near == near and new_far == far:
            break
        near, far = new_near, new_far
    gaps = np.diff(distance[: min(max(near, 1), MOST_CONTENT) + 1])
    return order[: np.argmax(gaps) + 1] if len(gaps) else order


@numba.njit(cache=True, nogil=True)
def context_set(scores: Floats, content: Ints, peer_scores: Floats, most: int) -> Ints:
    """The candidates that recur most in the content sets of the content's members (3.4.3).

    `peer_scores` is (content, candidates). Equally common candidates go by their score against
    the probe, which is the paper's addition.
    """
    votes = np.zeros(len(scores))
    for row, member in enumerate(content):
        peers = np.delete(np.arange(len(scores)), member)
        votes[peers[content_set(peer_scores[row][peers])]] += 1
    voted = np.flatnonzero(votes)
    voted = voted[np.argsort(-scores[voted], kind="mergesort")]
    common = voted[np.argsort(-votes[voted], kind="mergesort")][:most]
    votes[content] = 0
    return common[votes[common] > 0]


@dataclass(frozen=True)
class Dcia:
    """DCIA's settings. The defaults are the paper's."""

    context: int = 13
    """K."""
    energy: float = 0.35
    """The share of the singular values that counts as common appearance."""

    runners_up: bool = False
    """Take the K candidates after the content set as context, and their mean as what is common.

    The paper's subspace comes from a group that holds the probe and its true match, and so takes
    away much of what those two share.
    """

    def context_of(self, scores: Floats, content: Ints, peers: Peers) -> Ints:
        """The context set."""
        if self.runners_up:
            return np.argsort(-scores, kind="stable")[len(content) :][: self.context]
        return np.asarray(context_set(scores, content, peers(content), self.context))

    def remainders(self, vectors: Floats, content: Floats, context: Floats) -> Floats:
        """What is left of `vectors`, the first of which is the probe, without what is common."""
        if self.runners_up:
            return unit(vectors - context.mean(axis=0)) if len(context) else vectors
        return self.discriminant(np.concatenate([vectors[:1], content, context]), vectors)

    def discriminant(self, group: Floats, vectors: Floats) -> Floats:
        """Eq. 7: `vectors` less the mean and the common subspace of `group`, in unit blocks."""
        mean = flat(group).mean(axis=0)
        centred, remainder = flat(group) - mean, flat(vectors) - mean
        squares, axes = np.linalg.eigh(centred @ centred.T)
        singular = np.sqrt(np.maximum(squares[::-1], 0))
        common = int(np.searchsorted(np.cumsum(singular), self.energy * singular.sum())) + 1
        # One direction must be left, or nothing would tell the members apart.
        common = min(common, int(np.sum(singular > 1e-2 * singular[0])) - 1)
        if common > 0:
            basis = (axes[:, ::-1][:, :common] / singular[:common]).T @ centred
            remainder -= (remainder @ basis.T) @ basis
        return unit(remainder.reshape(vectors.shape))

    def training_pairs(
        self, first: Similarity, left: Floats, right: Floats, people: Ints
    ) -> tuple[Floats, Floats]:
        """What remains of each matching pair, for the second similarity to learn from (3.4.5)."""
        scorer = Scorer.of(first, right)
        all_scores, all_peer_scores = scorer.scores(left), scorer.scores(right)

        def peers(shown: Ints, some: Ints) -> Floats:
            return all_peer_scores[shown[some]][:, shown]

        remainders = np.empty((2, *left.shape), np.float32)
        for pair, scores in enumerate(all_scores):
            # The probe's other pairs would fill its content set with one person.
            shown = np.flatnonzero((people != people[pair]) | (np.arange(len(people)) == pair))
            content = content_set(scores[shown])
            context = self.context_of(scores[shown], content, partial(peers, shown))
            both = np.stack([left[pair], right[pair]])
            remainders[:, pair] = self.remainders(
                both, right[shown[content]], right[shown[context]]
            )
        return remainders[0], remainders[1]
