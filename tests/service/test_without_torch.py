"""On a CPU, nothing but fine-tuning loads torch."""

import ctypes
import lzma
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from reidserve.host.cuda import cuda_is_present

ROOT = Path(__file__).parents[2]

_SERVER_AND_WORKER = """
import sys
import reidserve.cli.main, reidserve.service.jobs.worker
from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.service.context import open_context
from reidserve.service.jobs import jobs, steps
from reidserve.service.models import training
from reidserve.settings import Settings, find_api_key
from tests.api.helpers import enrol, eventually, ranked_ids
from tests.service.inline import InlineQueue

def print_loaded(*modules):
    print(sorted(sys.modules.keys() & modules))

print_loaded("matplotlib", "onnx", "openpyxl", "scipy.optimize", "scipy.stats", "torch")
settings = Settings(data_dir=sys.argv[1], database_url=None, port=0, worker=False)
with background_server(settings) as url, Client(url, find_api_key(settings)) as client:
    eventually(lambda: client.http.get("/readyz").is_success)
    assert ranked_ids(client, "tuned")
    for camera in (0, 1):
        enrol(client, "paper", range(5), camera)
    with open_context(settings) as opened:
        context = InlineQueue(opened).context
        job = training.start(context, ["paper"], "paper", activate_on=["paper"], force=True)
        steps.run_task(context, jobs.task_of(job))
    assert client.gallery("paper").model_id == f"trained-{job.id}"
    assert ranked_ids(client, "paper")
print_loaded("torch")
"""


def test_serving_training_and_switching_load_no_torch_even_on_a_cold_cache(tmp_path):
    """With a built-in, a fine-tuned and a `paper` model. Nothing slow is imported at the start."""
    stored = ROOT / "tests/formats/fine-tuned-1/reid.db.xz"
    (data := tmp_path / "data").mkdir()
    (data / "reid.db").write_bytes(lzma.decompress(stored.read_bytes()))
    variables = {
        "XDG_CACHE_HOME": tmp_path,
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "CUDA_VISIBLE_DEVICES": "",
    }
    command = [sys.executable, "-c", _SERVER_AND_WORKER, data]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True)
    assert output.split() == ["[]", "[]"]
    graphs = {file.stem.partition("-")[2] for file in tmp_path.glob("reidserve/*.onnx")}
    assert graphs == {"transformer-1", "ddn", "fusion_net"}


@pytest.mark.parametrize(
    ("build", "driver_status", "present"),
    [("cuda", 0, True), ("cuda", 100, False), ("cuda", None, False), ("cpu", 0, False)],
)
def test_cuda_needs_that_build_of_torch_and_a_driver_that_sees_a_gpu(
    tmp_path, monkeypatch, build, driver_status, present
):
    def driver(_):
        if driver_status is None:
            raise OSError("no such library")
        return SimpleNamespace(cuInit=lambda _: driver_status)

    (tmp_path / "torch/lib").mkdir(parents=True)
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / f"torch/lib/libtorch_{build}.so").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(ctypes, "CDLL", driver)
    assert cuda_is_present.__wrapped__() is present
