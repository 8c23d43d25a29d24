"""Post-ranking by the shortlist's context, for galleries with several images of a person.

An image that looks little like the probe may look much like one of its good matches. So the first
candidates are linked to their mutual nearest neighbours, and the probe's score diffuses along the
links. No label is read. Where nobody has close neighbours, the order stays as it is.

Distances are in units of an image's mean score with itself: 0 for a copy, about 1 for a stranger.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from reidserve.arrays import Doubles, Floats, Ints

_SIZE = 96
"""How many candidates are compared with each other. The time grows faster than this does."""

LEADERS, _LEADERS_WEIGHT = 6, 2
"""They are chosen by their own score, and by their mean score with this many first candidates."""

_NEAR_DUPLICATE = 0.14
"""Closer images count as one, so that a track's frames do not take up all of each other's links."""

_NEIGHBOURS = 22
_TEMPERATURE = 0.055
"""A link is e times as strong for each such step in score."""

_DAMPING = 0.96
"""The share of what reaches an image that it passes on."""

_REACH_WEIGHT, _LEAST_REACH = 0.2, 1e-3
"""What the logarithm of an image's reach adds to its score, and the floor under that reach."""

_FEWEST, _INSPECTED, _FAR_NEIGHBOUR = 8, 24, 32
_CLUSTERED, _SCATTERED = 0.48, 0.57
"""Context counts in full, and not at all, at these ratios of a near to a far neighbour's distance.

The ratio is about 0.4 with several images of a person, and 0.6 to 0.7 with one.
"""


@dataclass(frozen=True)
class Context:
    """What the candidates say about each other. They are numbered by their places so far."""

    compared: Ints
    """The candidates that were compared with each other, in rising order."""
    scores: Doubles
    """Their scores in context."""
    others: Ints
    """The remaining candidates, best first."""
    clustering: float
    """How surely people have several images among them, from 0 to 1."""

    @classmethod
    def of(
        cls, own_scores: Doubles, with_leaders: Floats, among: Callable[[Ints], Floats]
    ) -> Self | None:
        """None if the candidates show no sign of several images a person.

        The arrays are (candidates,). `among` gives the scores among the probe and n of the
        candidates, (1 + n, 1 + n).
        """
        promise = own_scores + _LEADERS_WEIGHT * with_leaders
        promise[0] = np.inf
        chosen, others = np.split(np.argsort(-promise, kind="stable"), [_SIZE])
        scores = among(compared := np.sort(chosen))
        own = scores.diagonal()[1:]
        unit = max(float(own.mean()), 1e-6)
        distances = ((own + own[:, None]) / 2 - scores[1:, 1:]) / unit
        distinct, stands_for = np.unique(_first_copies(distances), return_inverse=True)
        if not (clustering := _clustering(distances[distinct[:_INSPECTED]][:, distinct])):
            return None
        rows = np.append(0, distinct + 1)
        among = scores[rows][:, rows].astype(np.float64)
        reach = _diffuse(among / unit)
        expanded = among @ reach / reach.sum()
        in_context = expanded + _REACH_WEIGHT * unit * np.log(reach + _LEAST_REACH)
        return cls(compared, in_context[1:][stands_for], others, clustering)

    def reorder(self, falling_scores: Doubles, weight: float) -> Ints:
        """The candidates' new order, with this share for the context.

        The first keeps its place, so a search's decision is the same with and without context.
        """
        share = weight * self.clustering
        blended = (1 - share) * falling_scores[self.compared] + share * self.scores
        blended[0] = np.inf
        return np.append(self.compared[np.argsort(-blended, kind="stable")], self.others)


@numba.njit(cache=True, nogil=True)
def _first_copies(distances: Floats) -> Ints:
    """For each image, the first distinct one of which it is a near-duplicate, or else itself."""
    firsts = np.arange(len(distances))
    for image in range(len(distances)):
        for earlier in range(image):
            if firsts[earlier] == earlier and distances[image, earlier] < _NEAR_DUPLICATE:
                firsts[image] = earlier
                break
    return firsts


def _clustering(distances: Floats) -> float:
    """From the first images' distances to all, themselves included, (first, all)."""
    if (count := distances.shape[1]) < _FEWEST:
        return 0
    rising = np.sort(distances, axis=1)
    ratios = rising[:, 1] / np.maximum(rising[:, min(_FAR_NEIGHBOUR, count // 2)], 1e-6)
    return float(np.interp(np.median(ratios), (_CLUSTERED, _SCATTERED), (1, 0)))


def _diffuse(scores: Doubles) -> Doubles:
    """How much reaches each image from the first, which is the probe: x = e₀ + damping·links·x."""
    count = len(scores)
    near = scores >= np.sort(scores, axis=1)[:, [max(0, count - 1 - _NEIGHBOURS)]]
    # A probe from another camera may be nobody's near neighbour, and still needs its links.
    near[:, 0] = True
    np.fill_diagonal(near, False)
    links = np.zeros_like(scores)
    mutual = near & near.T
    links[mutual] = np.exp((scores[mutual] - scores.max()) / _TEMPERATURE)
    scale = (links.sum(axis=1) + 1e-100) ** -0.5
    links *= np.outer(-_DAMPING * scale, scale)
    np.fill_diagonal(links, 1)
    return np.asarray(np.linalg.solve(links, np.eye(count, 1))[:, 0].clip(0))
