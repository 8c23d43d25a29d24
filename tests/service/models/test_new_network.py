"""Adding a network takes one row of the table and one file."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.cues.fingerprints import fingerprints, seen_by_networks
from reidserve.cues.networks import embedder
from reidserve.cues.networks.definition import Network, Output
from reidserve.cues.networks.table import DINOV2, NETWORKS
from reidserve.cues.networks.weights import file_sha256, shipped
from reidserve.matching.cues import embedding
from reidserve.matching.presets import Group, Preset
from reidserve.service.context import open_context
from reidserve.service.jobs import jobs
from reidserve.service.jobs.steps import run_task
from reidserve.service.models import training
from reidserve.settings import Settings, find_api_key
from tests.api.helpers import enrol, figures
from tests.service.inline import InlineQueue

BAND_COLOURS = """<ir_version: 8, opset_import: ["" : 17]>
    net (float[n,3,64,32] images) => (float[n,3,4,1] means)
    { means = AveragePool<kernel_shape = [16, 32], strides = [16, 32]>(images) }"""


@pytest.fixture
def add_row():
    released = list(NETWORKS)
    yield NETWORKS.append
    NETWORKS[:] = released


def test_a_toy_network_serves_beside_the_released_one(
    add_row, tmp_path, new_database_url, monkeypatch
):
    file = tmp_path / "toy.onnx"
    onnx.save(onnx.parser.parse_model(BAND_COLOURS), file)
    sha256 = file_sha256(file)
    add_row(Network("toy-1", sha256, "CC0", shipped(file), embedder.load, {"embedding": Output()}))

    groups = {"toy": Group(embedding("toy", "toy-1/embedding"), learned=False)}
    preset = Preset("default", groups, {"all": ("toy",)}, dcia_weights=(0,), validation_share=0.5)
    monkeypatch.setattr(training, "preset", lambda *_: preset)
    settings = Settings(
        data_dir=tmp_path / "data", database_url=new_database_url(), port=0, worker=False
    )
    with background_server(settings) as url, Client(url, find_api_key(settings)) as client:
        enrol(client, "released", range(3))
        for camera in (0, 1):
            enrol(client, "toy", range(8), camera)
        with open_context(settings) as opened:
            context = InlineQueue(opened).context
            job = training.start(context, ["toy"], activate_on=["toy"], force=True)
            run_task(context, jobs.task_of(job))
        used = {}
        for gallery in ("released", "toy"):
            assert client.search(gallery, figures([2])).results[0].identity == "2"
            model = client.http.get(f"/v1/models/{client.gallery(gallery).model_id}").json()
            used[gallery] = model["provenance"]["weights"]
    assert used["toy"] == {"toy-1": {"sha256": sha256, "terms": "CC0"}}
    assert used["released"].keys() == {"transformer-1", "ddn"}


def test_the_images_that_a_new_network_has_seen_are_recognised(add_row, tmp_path):
    thumbnails = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(tmp_path / "seen.npy", fingerprints(thumbnails[1:]))
    add_row(replace(DINOV2, id="another", seen_images=tmp_path / "seen.npy"))
    assert seen_by_networks(thumbnails).tolist() == [False, True]
