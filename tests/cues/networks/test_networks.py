"""Loading networks, and choosing where they run."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from reidserve.cues.extractor import Extractor
from reidserve.cues.networks import networks, weights
from reidserve.cues.networks.devices import best_device
from reidserve.cues.networks.person_net import NetWeights
from reidserve.datasets.synthetic import draw_person
from reidserve.errors import WeightsUnavailableError


def test_loading_a_fine_tuned_network_holds_up_no_user_of_another(monkeypatch):
    loading, release = threading.Event(), threading.Event()
    extractor = Extractor(weights.Sources())
    monkeypatch.setattr(networks.Networks, "adapted_net", lambda _: None)
    monkeypatch.setattr(networks, "AdaptedCues", lambda _: loading.set() or release.wait())
    tuned, names = NetWeights(weights.ADAPTED_DINOV2.name, {}), ["scncd_foreground_global"]
    with ThreadPoolExecutor(2) as callers:
        try:
            prepared = callers.submit(extractor.tuned, tuned)
            assert loading.wait(60)
            search = callers.submit(extractor.extract, [draw_person(0, 0)], 1, names)
            assert list(search.result(120)) == names
            assert not prepared.done()
        finally:
            release.set()


def test_a_half_copied_file_is_accepted_once_it_is_whole(tmp_path, monkeypatch):
    file, content = tmp_path / "model.safetensors", b"the first half, and the second"
    pinned = replace(weights.DINOV2, pinned_sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(weights, "DINOV2", pinned)
    file.write_bytes(content[:14])
    with pytest.raises(WeightsUnavailableError, match="incomplete"):
        weights.dinov2_file(tmp_path)
    file.write_bytes(content)
    assert weights.dinov2_file(tmp_path) == file


def test_a_gpu_that_torch_cannot_compute_on_is_passed_over(monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert best_device.__wrapped__().type == "cpu"
    assert "no kernel image" in caplog.text
