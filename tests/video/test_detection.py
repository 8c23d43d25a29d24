"""The operator's own detector, and what is done with any detector's boxes."""

import numpy as np
import pytest

from reidserve.cues.networks.weights import Sources
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import WeightsUnavailableError
from reidserve.video.detection import Detector, distinct
from tests.detectors import figure_finder, scene


@pytest.mark.parametrize("size", [{}, {"height": 480, "width": 640}], ids=["free", "fixed"])
def test_boxes_count_the_frames_pixels_whatever_the_inputs_size(tmp_path, size):
    detector = Detector(Sources(detector=figure_finder(tmp_path, **size)))
    found = detector(scene({(100, 60): draw_person(0, 0)}))
    np.testing.assert_allclose(found, [[100, 60, 148, 188, 1]], atol=2)


def test_a_file_that_is_no_detector_is_refused_with_the_shape_to_give(tmp_path):
    (path := tmp_path / "weights.onnx").write_text("not a network")
    with pytest.raises(WeightsUnavailableError, match=r"REID_DETECTOR.*\(1, boxes, 6\)"):
        Detector(Sources(detector=path)).load()


def test_a_folder_without_weights_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(WeightsUnavailableError, match="REID_DETR_DIR"):
        Detector(Sources(detr_dir=tmp_path)).load()


def test_repeats_and_boxes_around_two_people_are_dropped():
    left, right = [0, 0, 10, 30, 0.99], [12, 0, 22, 30, 0.98]
    repeat, both = [1, 0, 11, 30, 0.97], [0, 0, 22, 30, 0.96]
    kept = distinct(np.array([both, repeat, right, left], np.float32))
    np.testing.assert_allclose(kept, [left, right])
