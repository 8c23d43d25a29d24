import numpy as np
import pytest

from reidserve.datasets.labels import Labels
from reidserve.evaluation.metrics import figures_of, match_places, summarise


def test_same_camera_images_of_the_person_are_left_out():
    gallery = Labels.of(person=[7, 3, 7, -1, 7], camera=[0, 0, 1, 0, 2])
    assert match_places(np.arange(5), gallery, person=7).tolist() == [0, 2, 4]
    assert match_places(np.arange(5), gallery, person=7, camera=0).tolist() == [1, 3]


def test_figures_worked_by_hand():
    figures = figures_of([np.array([0, 2]), np.array([1]), np.array([], np.int64)])
    assert figures.cmc[:3] == [0.5, 1, 1]
    assert figures.mean_average_precision == pytest.approx(((1 + 2 / 3) / 2 + 1 / 2) / 2)


def test_summary_gives_mean_and_spread():
    summary = summarise([figures_of([np.array([0])]), figures_of([np.array([1])])])
    assert (summary.mean.cmc[0], summary.deviation.cmc[0]) == (0.5, 0.5)
    assert summary.mean.mean_average_precision == 0.75
