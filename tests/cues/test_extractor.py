import threading

import numpy as np
import pytest
from scipy import sparse

from reidserve.cues import extractor as extraction
from reidserve.cues.descriptors import descriptor
from reidserve.cues.extractor import Extractor
from reidserve.cues.networks.weights import Sources
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import WeightsUnavailableError
from reidserve.host import priority
from tests.cues.golden import NAMES

CROPS = [draw_person(0, 0), np.zeros((16, 8, 3), np.uint8), np.full((300, 90, 3), 255, np.uint8)]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize("name", NAMES)
def test_a_descriptor_is_finite_in_whole_rows_and_the_same_alone(extractor, name):
    together = dense(extractor.extract(CROPS, 3, [name])[name])
    alone = dense(extractor.extract(CROPS[:1], 1, [name])[name])
    assert together.dtype == np.float32
    assert np.isfinite(together).all()
    assert together.shape[1] % descriptor(name).rows == 0
    np.testing.assert_allclose(alone[0], together[0], atol=1e-3)


def test_one_of_several_searches_is_described_on_its_own_thread(extractor, monkeypatch):
    threads, compute = set(), extraction._compute
    monkeypatch.setattr(
        extraction, "_compute", lambda *job: threads.add(threading.get_ident()) or compute(*job)
    )
    with priority.urgent(), priority.urgent():
        extractor.extract(CROPS[:1], 1, ["dinov2", "siltp"])
    assert threads == {threading.get_ident()}


def test_research_weights_can_be_forbidden():
    with pytest.raises(WeightsUnavailableError, match="REID_RESEARCH_WEIGHTS"):
        Extractor(Sources(research_weights=False)).extract(CROPS, 3, ["fusion"])


@pytest.mark.parametrize("content", [None, b"other weights"])
def test_missing_or_wrong_weights_say_how_to_supply_them(tmp_path, content):
    if content:
        (tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(WeightsUnavailableError, match=r"Download https://.* REID_DINOV2_DIR"):
        Extractor(Sources(dinov2_dir=tmp_path)).extract(CROPS, 3, ["dinov2"])
