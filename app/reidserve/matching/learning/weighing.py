"""Choosing on held-out people how much each similarity counts.

A network's own embedding can be the best cue on cameras like those it was trained on, and the
worst on others. No fixed weights suit both.
"""

from collections.abc import Mapping

import numpy as np
import scipy  # scipy.optimize loads on first use, so a server is spared it.
from scipy import special

from reidserve.arrays import Bools, Doubles, Floats

SPREAD = 0.6
"""How far, as a natural logarithm, a weight is expected to lie from the preset's."""


def weigh(
    weights: Mapping[str, float], scores: Mapping[str, Floats], shown: Bools, shares: Doubles
) -> dict[str, float]:
    """Move `weights` towards those under which true matches are likeliest to come first.

    Each of `scores` is (probes, candidates), with the true match first. `shown` says which
    candidates compete, and `shares` how much of a person each probe stands for.
    """
    stacked = np.stack([scores[name] for name in weights], axis=2).astype(np.float64)
    start = np.log(list(weights.values()))

    def loss(logs: Doubles) -> tuple[float, Doubles]:
        chances = special.log_softmax(np.where(shown, stacked @ np.exp(logs), -np.inf), axis=1)
        expected = np.einsum("pc,pcm->pm", np.exp(chances), stacked)
        # The weights' common factor is only a temperature, so it is nearly free.
        common = np.mean(logs - start)
        moved = logs - start - common
        value = -shares @ chances[:, 0] + moved @ moved / (2 * SPREAD**2) + common**2 / 20
        slope = shares @ (expected - stacked[:, 0]) * np.exp(logs) + moved / SPREAD**2
        return float(value), slope + common / (10 * len(logs))

    best = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=[(-12, 6)] * len(start)
    )
    return dict(zip(weights, special.softmax(best.x).tolist(), strict=True))
