import numpy as np
import pytest

from reidserve.cues.features import select
from reidserve.datasets.dataset import Dataset
from reidserve.datasets.labels import Labels
from reidserve.evaluation.comparison import Describer
from reidserve.evaluation.label_check import LabelCheck
from reidserve.matching.builtin import BUILTIN, GENERIC
from reidserve.matching.learning.sample import Sample
from reidserve.matching.learning.training import Trained
from tests.drawn import drawn_dataset

CAMERAS = 3


@pytest.fixture(scope="module")
def check(extractor):
    """Checks some people, of whom `wrong` have another's image on the last camera."""
    builtin, crops = BUILTIN[GENERIC](), drawn_dataset(24, CAMERAS).crops
    features = extractor.extract(crops, len(crops), builtin.reduction.descriptors | {"thumbnail"})

    def checked(people, wrong=0, cameras=2, named=True):
        shown = np.tile(np.arange(people), (cameras, 1))
        person, camera = shown.ravel().copy(), np.repeat(np.arange(cameras), people)
        shown[-1, :wrong] = np.roll(shown[-1, :wrong], 1)
        labels = Labels.of(person, camera if named else -1)
        own = select(features, CAMERAS * shown.ravel() + camera)
        new = Trained(builtin, person, sample=Sample(np.arange(len(person)), own, labels))
        return LabelCheck.of(Describer(Dataset("drawn", [], labels), new, extractor), builtin)

    return checked


@pytest.mark.parametrize("named", [True, False], ids=["cameras", "no cameras"])
@pytest.mark.parametrize("people", [4, 6, 12, 24])
def test_right_labels_pass_and_shifted_ones_do_not(check, people, named):
    assert check(people, named=named).wrong({}) is None
    part, share = check(people, wrong=people, named=named).wrong({})
    assert part is None
    assert share > 0.7


def test_a_few_slips_pass_and_half_wrong_does_not(check):
    assert check(24, wrong=2).wrong({}) is None
    assert check(24, wrong=12).wrong({})[1] == pytest.approx(0.5, abs=0.2)


def test_the_camera_at_fault_is_named(check):
    checked = check(24, wrong=24, cameras=CAMERAS)
    parts = {str(camera): (checked.cameras == camera).any(axis=0) for camera in range(CAMERAS)}
    assert checked.wrong(parts)[0] == "2"


def test_a_small_part_that_is_all_wrong_is_found(check):
    checked = check(24, wrong=9)
    assert checked.wrong({"added": checked.person < 9})[0] == "added"
