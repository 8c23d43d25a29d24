"""Stuart's rank aggregation (paper 3.5)."""

import numba
import numpy as np

from reidserve.arrays import Doubles


@numba.njit(cache=True, nogil=True)
def stuart(ratios: Doubles) -> Doubles:
    """Q for each item, from its rank ratios in (0, 1], (items, lists). Smaller Q ranks first.

    Q is the chance that uniform order statistics all fall at or below the item's sorted ratios.
    The usual alternating recursion cancels badly. This one only adds: `weight[c]` is the chance,
    up to a factor of n!, that exactly c values lie below the current ratio with no bound broken.
    """
    items, lists = ratios.shape
    q = np.empty(items)
    weight = np.empty(lists + 1)
    for item in range(items):
        weight[:] = 0
        weight[0] = 1
        below = 0.0
        for bound, ratio in enumerate(np.sort(ratios[item])):
            for count in range(lists, bound, -1):
                term = 1.0
                for added in range(1, count - bound + 1):
                    term *= (ratio - below) / added
                    weight[count] += weight[count - added] * term
            weight[bound] = 0
            below = ratio
        q[item] = weight[lists]
    for factor in range(2, lists + 1):
        q *= factor
    return q
