"""Following people from one sample to the next, by their motion and their clothes.

Samples are too far apart for a walker's boxes to overlap, as SORT and ByteTrack need. So a box is
scored by how likely a Kalman filter finds it, with lengths counted in the person's own height.
"""

import math

import numpy as np
import scipy  # scipy.optimize loads on first use, so a server is spared it.

from reidserve.arrays import Bools, Doubles, Floats
from reidserve.video.crops import hidden_shares

# Standard deviations across and down, in heights and seconds.
_BOX_NOISE = np.array([0.07, 0.07])
_FIRST_SPEED = np.array([0.9, 0.3])
_ACCELERATION = np.array([0.45, 0.15])
_HEIGHT_NOISE = 0.15
"""Of the logarithm of the height."""

# Costs are negative log likelihoods.
_COLOUR_WEIGHT = 30.0
_MOST_COST = 9.0
_MOST_WEAK_COST = 6.0
_LEAST_MARGIN = 1.0
_FIT_COST = 8.0
"""Each time that a box costs this much more, its crop's quality falls by a factor of e."""
_FIRST_COST = 5.0

_LOST_SECONDS, _FIRST_LOST_SECONDS = 2.0, 0.4
"""How long somebody may be unseen. It grows from the second with the time they have been seen."""

_COLOUR_UPDATE = 0.3
_SURE = 0.9
"""Sureness rescales any detector's confidence: it is a half at `confident`, and 1 at 1."""
_LEAST_SURENESS = 2 * _SURE


class Target:
    """Somebody who is being followed, as they were last seen."""

    def __init__(self, box: Floats, colours: Floats, seconds: float) -> None:
        self.first_seconds = self.seconds = self.sought_at = seconds
        self.sureness = 0.0
        """Summed over their boxes."""
        self.cost = _FIRST_COST
        """Of the last box."""
        self._height, self._colours = float(_heights(box)), colours
        # Across and down: the centre and its speed in pixels, and their covariance in heights.
        self._state = np.column_stack([_centres(box), (0, 0)]).astype(float)
        self._covariance = np.column_stack([_BOX_NOISE, _FIRST_SPEED])[:, None] ** 2 * np.eye(2)

    @property
    def is_confirmed(self) -> bool:
        """It takes two sure boxes or a few others, or one in a video whose frames are far apart."""
        was_sought = self.sought_at > self.first_seconds
        return self.sureness >= (_LEAST_SURENESS if was_sought else _SURE)

    def is_lost(self, seconds: float) -> bool:
        unseen, was_missed = seconds - self.seconds, self.sought_at > self.seconds
        allowed = _FIRST_LOST_SECONDS + self.seconds - self.first_seconds
        return unseen > _LOST_SECONDS or (was_missed and unseen > allowed)

    def follow_camera(self, motion: Doubles) -> None:
        self._state = motion[:, :2] @ self._state
        self._state[:, 0] += motion[:, 2]
        self._height *= float(np.hypot(*motion[:, 0]))

    def costs(self, boxes: Floats, colours: Floats, seconds: float) -> Doubles:
        """How unlikely each box is to be this person, by its place, its size and its colours."""
        state, covariance = self._predicted(seconds)
        variances = covariance[:, 0, 0] + _BOX_NOISE**2
        misses = (_centres(boxes) - state[:, 0]) / self._height
        place = (misses**2 / variances + np.log(variances / _BOX_NOISE**2)).sum(axis=1) / 2
        size = np.log1p((np.log(_heights(boxes) / self._height) / _HEIGHT_NOISE) ** 2)
        return np.asarray(place + size + _COLOUR_WEIGHT * (1 - colours @ self._colours), float)

    def update(self, box: Floats, colours: Floats, hidden: float, seconds: float) -> None:
        state, covariance = self._predicted(seconds)
        gain = covariance[:, :, 0] / (covariance[:, :1, 0] + _BOX_NOISE[:, None] ** 2)
        self._state = state + gain * (_centres(box) - state[:, 0])[:, None]
        self._covariance = covariance - gain[:, :, None] * covariance[:, None, 0]
        self.seconds = seconds
        self._height = (self._height + float(_heights(box))) / 2
        mixed = self._colours + _COLOUR_UPDATE * (1 - hidden) ** 2 * (colours - self._colours)
        self._colours = mixed / np.linalg.norm(mixed)

    def expected_box(self, seconds: float) -> Doubles:
        centre, half = self._predicted(seconds)[0][:, 0], np.array([0.2, 0.5]) * self._height
        return np.concatenate([centre - half, centre + half])

    def _predicted(self, seconds: float) -> tuple[Doubles, Doubles]:
        gap = seconds - self.seconds
        step = np.array([[1, gap], [0, 1]])
        drift = np.array([[gap**3 / 3, gap**2 / 2], [gap**2 / 2, gap]])
        noise = _ACCELERATION[:, None, None] ** 2 * drift
        return self._state @ step.T, step @ self._covariance @ step.T + noise


class Tracker:
    def __init__(self, confident: float) -> None:
        """A box with less confidence than `confident` is weak: it may only continue a track."""
        self._confident = confident
        self.targets: list[Target] = []

    def drop_lost(self, seconds: float) -> None:
        self.targets = [each for each in self.targets if not each.is_lost(seconds)]

    def update(
        self, people: Floats, colours: Floats, moved: Bools, seconds: float
    ) -> dict[int, tuple[Target, float]]:
        """By the row of a box: who is in it, and how clear a view of them it gives, from 0 to 1.

        `people` is (people, 5), and `colours` and `moved` have a row for each.
        """
        is_weak = people[:, 4] < self._confident
        sureness = 1 - (1 - people[:, 4]) / max(2 * (1 - self._confident), 1e-6)
        hidden = hidden_shares(people)
        costs = np.array([each.costs(people, colours, seconds) for each in self.targets])
        costs = costs.reshape(len(self.targets), len(people))
        # With a step between the two, a target would leave its own weak box for a neighbour's.
        most_costs = np.interp(sureness, (0, 0.5), (_MOST_WEAK_COST, _MOST_COST))
        gains = np.maximum(most_costs - costs, 0)
        pairs, doubtful = _assignment(gains)
        seen = {}
        for row, box in pairs:
            if row not in doubtful:
                seen[box] = self.targets[row]
                seen[box].update(people[box], colours[box], float(hidden[box]), seconds)
                seen[box].cost = costs[row, box]
        for target in self.targets:
            target.sought_at = seconds
        # To join two people is worse than to split one, so a track ends where it may have swapped.
        self.targets = [each for row, each in enumerate(self.targets) if row not in doubtful]
        for box in np.flatnonzero(~is_weak).tolist():
            if box not in seen:
                seen[box] = Target(people[box], colours[box], seconds)
                self.targets.append(seen[box])
            # What never moves and only resembles a person is most often a post or a sign.
            if moved[box] or sureness[box] >= _SURE:
                seen[box].sureness += float(sureness[box])

        # Somebody whom the detector has missed is most likely inside a neighbour's box.
        missed = (each for each in self.targets if each.seconds < seconds and each.is_confirmed)
        boxes = np.vstack([people[:, :4], *(each.expected_box(seconds) for each in missed)])
        clear = (1 - hidden_shares(boxes)[: len(people)]) * np.maximum(sureness, 0)
        return {
            box: (target, float(clear[box]) * math.exp(-target.cost / _FIT_COST))
            for box, target in seen.items()
        }


def _assignment(gains: Doubles) -> tuple[list[tuple[int, int]], set[int]]:
    """The best pairs of a target and a box, and the targets that could as well trade boxes."""
    targets, boxes = scipy.optimize.linear_sum_assignment(gains, maximize=True)
    paired = gains[targets, boxes] > 0
    targets, boxes = targets[paired], boxes[paired]
    table = gains[np.ix_(targets, boxes)]
    losses = table.diagonal() + table.diagonal()[:, None] - table - table.T
    could_trade = (losses < _LEAST_MARGIN) & (table > 0) & (table.T > 0)
    np.fill_diagonal(could_trade, False)
    pairs = list(zip(targets.tolist(), boxes.tolist(), strict=True))
    return pairs, set(targets[could_trade.any(axis=1)].tolist())


def _centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def _heights(boxes: Floats) -> Floats:
    return boxes[..., 3] - boxes[..., 1]
