"""Following people from one sample to the next, by their motion and their clothes.

Samples are too far apart for a walker's boxes to overlap, as SORT and ByteTrack need. So a box is
scored by how likely a Kalman filter finds it, with lengths counted in the person's own height.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from reidserve.arrays import Doubles, Floats

_CONFIDENT = 0.95
"""The confidence from which a box starts a track."""

# Standard deviations across and down, in heights and seconds.
_BOX_NOISE = np.array([0.07, 0.07])
_FIRST_SPEED = np.array([0.9, 0.3])
_ACCELERATION = np.array([0.45, 0.15])
_HEIGHT_NOISE = 0.15
"""Of the logarithm of the height."""

_COLOUR_WEIGHT = 25.0
_MOST_COST = 9.0
_MOST_WEAK_COST = 6.0
_LEAST_MARGIN = 1.0
_LOST_SECONDS = 2.0
_COLOUR_MEMORY = 0.7


@dataclass(eq=False)
class Target:
    """Somebody who is being followed, as they were last seen."""

    seconds: float
    height: float
    colours: Floats
    state: Doubles
    """(2, 2): across and down, the centre and its speed, in pixels."""
    covariance: Doubles
    """(2, 2, 2): across and down, that of the centre and its speed, in heights."""

    @classmethod
    def first_seen(cls, box: Floats, colours: Floats, seconds: float) -> "Target":
        state = np.column_stack([_centres(box), (0, 0)])
        covariance = np.column_stack([_BOX_NOISE, _FIRST_SPEED])[:, None] ** 2 * np.eye(2)
        return cls(seconds, float(_heights(box)), colours, state, covariance)

    def follow_camera(self, motion: Doubles) -> None:
        self.state = motion[:, :2] @ self.state
        self.state[:, 0] += motion[:, 2]
        self.height *= float(np.hypot(*motion[:, 0]))

    def costs(self, boxes: Floats, colours: Floats, seconds: float) -> Doubles:
        """How unlikely each box is to be this person, as a negative log likelihood."""
        state, covariance = self._predicted(seconds)
        variances = covariance[:, 0, 0] + _BOX_NOISE**2
        misses = (_centres(boxes) - state[:, 0]) / self.height
        place = (misses**2 / variances + np.log(variances / _BOX_NOISE**2)).sum(axis=1) / 2
        size = np.log1p((np.log(_heights(boxes) / self.height) / _HEIGHT_NOISE) ** 2)
        return np.asarray(place + size + _COLOUR_WEIGHT * (1 - colours @ self.colours), float)

    def update(self, box: Floats, colours: Floats, hidden: float, seconds: float) -> None:
        state, covariance = self._predicted(seconds)
        gain = covariance[:, :, 0] / (covariance[:, :1, 0] + _BOX_NOISE[:, None] ** 2)
        self.state = state + gain * (_centres(box) - state[:, 0])[:, None]
        self.covariance = covariance - gain[:, :, None] * covariance[:, None, 0]
        self.seconds = seconds
        self.height = (self.height + float(_heights(box))) / 2
        mixed = self.colours + (1 - _COLOUR_MEMORY) * (1 - hidden) ** 2 * (colours - self.colours)
        self.colours = mixed / np.linalg.norm(mixed)

    def _predicted(self, seconds: float) -> tuple[Doubles, Doubles]:
        gap = seconds - self.seconds
        step = np.array([[1, gap], [0, 1]])
        drift = np.array([[gap**3 / 3, gap**2 / 2], [gap**2 / 2, gap]])
        noise = _ACCELERATION[:, None, None] ** 2 * drift
        return self.state @ step.T, step @ self.covariance @ step.T + noise


class Tracker:
    def __init__(self) -> None:
        self.targets: list[Target] = []

    def drop_lost(self, seconds: float) -> None:
        self.targets = [each for each in self.targets if seconds - each.seconds <= _LOST_SECONDS]

    def update(
        self, people: Floats, colours: Floats, hidden: Floats, seconds: float
    ) -> dict[int, Target]:
        """Who is in each box of a sample, by the box's row. A weak box may be nobody.

        `people` is (people, 5), `colours` has a row for each, and `hidden` says what share of each
        box shows somebody else.
        """
        costs = np.array([each.costs(people, colours, seconds) for each in self.targets])
        costs = costs.reshape(len(self.targets), len(people))
        confident = people[:, 4] >= _CONFIDENT
        gains = np.maximum(np.where(confident, _MOST_COST, _MOST_WEAK_COST) - costs, 0)
        pairs, doubtful = _assignment(gains)
        seen = {box: self.targets[target] for target, box in pairs if target not in doubtful}
        # To join two people is worse than to split one, so a track ends where it may have swapped.
        self.targets = [each for row, each in enumerate(self.targets) if row not in doubtful]
        for box in range(len(people)):
            if box in seen:
                seen[box].update(people[box], colours[box], float(hidden[box]), seconds)
            elif confident[box]:
                seen[box] = Target.first_seen(people[box], colours[box], seconds)
                self.targets.append(seen[box])
        return seen


def _assignment(gains: Doubles) -> tuple[list[tuple[int, int]], set[int]]:
    """The best pairs of a target and a box, and the targets that could as well trade boxes."""
    targets, boxes = linear_sum_assignment(gains, maximize=True)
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
