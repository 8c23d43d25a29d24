import gc
import hashlib
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from safetensors.numpy import load_file

from reidserve.cues.extractor import Extractor
from reidserve.cues.networks import loading
from reidserve.cues.networks.definition import NetWeights
from reidserve.cues.networks.table import ADAPTED_DINOV2, DDN
from reidserve.cues.networks.weights import Sources, dinov2_file
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import WeightsUnavailableError


def test_loading_a_fine_tuned_network_holds_up_no_user_of_another(monkeypatch):
    started, release = threading.Event(), threading.Event()
    slow = replace(ADAPTED_DINOV2, load=lambda _: started.set() or release.wait())
    monkeypatch.setattr(loading, "NETWORKS", [slow])
    extractor, names = Extractor(Sources()), ["scncd_foreground_global"]
    with ThreadPoolExecutor(2) as callers:
        try:
            prepared = callers.submit(extractor.tuned, NetWeights(slow.id, {}))
            assert started.wait(60)
            search = callers.submit(extractor.extract, [draw_person(0, 0)], 1, names)
            assert list(search.result(120)) == names
            assert not prepared.done()
        finally:
            release.set()


def test_a_fine_tuned_network_is_not_on_disk_and_goes_with_its_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    networks = loading.Networks(Sources())
    tuned = NetWeights(ADAPTED_DINOV2.id, load_file(networks.weights(ADAPTED_DINOV2).file))
    run = weakref.ref(networks.tuned(tuned).loaded(ADAPTED_DINOV2))
    assert networks.tuned(tuned).loaded(ADAPTED_DINOV2) is run()
    assert not list(tmp_path.rglob("*.onnx"))
    del tuned
    gc.collect()
    assert run() is None


def test_a_shipped_file_with_other_weights_is_refused():
    with pytest.raises(WeightsUnavailableError, match=r"ddn\.safetensors is missing or changed"):
        loading.Networks(Sources()).loaded(replace(DDN, sha256="0" * 64))


def test_a_half_copied_file_is_accepted_once_it_is_whole(tmp_path):
    file, content = tmp_path / "model.safetensors", b"the first half, and the second"
    sources, sha256 = Sources(dinov2_dir=tmp_path), hashlib.sha256(content).hexdigest()
    file.write_bytes(content[:14])
    with pytest.raises(WeightsUnavailableError, match="incomplete"):
        dinov2_file(sources, sha256)
    file.write_bytes(content)
    assert dinov2_file(sources, sha256) == file
