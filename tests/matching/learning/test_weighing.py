import numpy as np
import pytest

from reidserve.matching.learning.weighing import weigh


def weighed(probes):
    scores = np.random.default_rng(0).standard_normal((2, probes, 50)).astype(np.float32)
    scores[0, :, 0] += 3
    members = {"telling": scores[0], "noise": scores[1]}
    return weigh({"telling": 1, "noise": 2}, members, np.ones((probes, 50), bool), np.ones(probes))


def test_many_people_overturn_the_presets_weights():
    weights = weighed(300)
    assert weights["telling"] > 0.85
    assert sum(weights.values()) == pytest.approx(1)


def test_few_people_move_them_less():
    assert 1 / 3 < weighed(2)["telling"] < weighed(20)["telling"] < weighed(300)["telling"]
