from fractions import Fraction
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reidserve.matching.ranking.stuart import stuart


def exact_q(ratios):
    """The usual alternating recursion, in rational arithmetic where it cannot cancel."""
    r, v = sorted(map(Fraction, ratios)), [Fraction(1)]
    for k in range(1, len(r) + 1):
        v.append(
            sum((-1) ** (i - 1) * v[k - i] * r[-k] ** i / factorial(i) for i in range(1, k + 1))
        )
    return float(factorial(len(r)) * v[-1])


@pytest.mark.parametrize(
    ("ratios", "q"),
    [
        ((0.10, 0.25, 0.60), 0.05425),
        ((0.30, 0.35, 1), 0.27675),
        ((0.15, 0.40, 1), 0.223875),
        ((1, 0.05, 1), 0.142625),
    ],
)
def test_gives_the_values_of_robust_rank_aggreg(ratios, q):
    assert stuart(np.array([ratios]))[0] == pytest.approx(q)


@given(st.lists(st.integers(1, 500), min_size=1, max_size=12))
def test_agrees_with_exact_arithmetic(ranks):
    ratios = np.array(ranks) / 500
    assert stuart(ratios[None])[0] == pytest.approx(exact_q(ratios), rel=1e-12, abs=0)
