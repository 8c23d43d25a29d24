"""The key, the health probes, errors in general, and the OpenAPI document."""

import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.cues.networks import weights
from reidserve.settings import Settings, find_api_key
from tests.api.helpers import assert_problem, eventually, figure

DOCS = Path(__file__).parents[2] / "docs"
NESTED = "[" * 800 + "]" * 800


def test_the_server_imports_no_evaluation_or_plotting_code():
    script = "import sys, reidserve.api.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "uvicorn" in loaded
    assert not {"matplotlib", "reidserve.evaluation", "scipy.stats", "torch"} & set(loaded)


def test_health_and_docs_need_no_key(stranger):
    assert stranger.get("/healthz").json() == {"status": "ok"}
    assert stranger.get("/docs").is_success
    assert eventually(lambda: stranger.get("/readyz").is_success)


def test_only_the_owner_can_read_the_key(client, settings):
    assert stat.S_IMODE(settings.key_file.stat().st_mode) == 0o600


def test_every_call_is_documented_with_its_key_and_its_errors(operations):
    manual = (DOCS / "api.md").read_text()
    for (method, path), operation in operations.items():
        assert operation["security"] == [{"HTTPBearer": []}]
        assert list(operation["responses"]["422"]["content"]) == ["application/problem+json"]
        assert f"`{method} {path}`" in manual


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `REID_(\w+)`", (DOCS / "serving.md").read_text(), re.M))
    assert documented == {name.upper() for name in Settings.model_fields}


@pytest.mark.parametrize(
    ("method", "route", "body", "status", "cause"),
    [
        ("GET", "/v1/nothing", None, 404, "/docs"),
        ("POST", "/v1/galleries", None, 405, "Method Not Allowed"),
        ("GET", "/v1/galleries/absent", None, 404, "no gallery 'absent'"),
        ("GET", "/v1/galleries?cursor=x", None, 422, "cursor"),
        ("PUT", "/v1/galleries/a%00b", None, 422, "control characters"),
        ("GET", f"/v1/jobs/{10**30}", None, 404, "no job"),
        ("GET", "/v1/models/absent", None, 404, "no model"),
        ("POST", "/v1/models", '{"galleries": ["absent"]}', 404, "no gallery"),
        ("POST", "/v1/models", '{"galleries": ["a"], "preset": "x"}', 422, "'default'"),
        ("POST", "/v1/models", '{"galleries": ["a"], "activate": ["a"]}', 422, "activate"),
        ("POST", "/v1/models", '{"galleries": ["\\ud800"]}', 422, "galleries"),
        ("POST", "/v1/models", '{"galleries"', 422, "JSON"),
        ("POST", "/v1/galleries/a/images", "{}", 422, "files"),
        ("GET", "{path}/images/x", None, 404, "no image"),
        ("GET", "{path}/identities/nobody", None, 404, "no identity"),
        ("PUT", "{path}/model", '{"model_id": "absent"}', 404, "no model"),
        ("PATCH", "{path}/images/1", '{"metadata": {"a": NaN}}', 422, "metadata"),
        ("PATCH", "{path}/images/1", '{"metadata": {"a": "\\ud800"}}', 422, "metadata"),
        ("PATCH", "{path}/images/1", '{"metadata": {"a": [1e999]}}', 422, "finite"),
        ("PATCH", "{path}/images/1", '{"metadata": {"a": [{"\\u0000": 1}]}}', 422, "NUL"),
        ("PATCH", "{path}/images/1", f'{{"metadata": {{"a": {NESTED}}}}}', 422, "nested"),
        ("PATCH", "{path}/images/1", '{"\\ud800": 1}', 422, "no field"),
        ("PATCH", "{path}/images/1", '{"captured_at": "0001-01-01T00:00+01:00"}', 422, "range"),
        ("PUT", "/v1/galleries/" + "\U0001d160" * 256, None, 422, "normalised"),
        ("GET", f"/v1/galleries?cursor={2**63}", None, 422, "cursor"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_an_error_names_its_cause(http, path, method, route, body, status, cause):
    headers = {"Content-Type": "application/json"}
    response = http.request(method, route.format(path=path), content=body, headers=headers)
    assert_problem(response, status, cause)


def test_json_sent_as_a_form_is_told_what_it_lacks(http):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = http.post("/v1/models", content='{"galleries": ["a"]}', headers=headers)
    assert_problem(response, 422, "Content-Type: application/json")


def test_without_its_weights_the_service_says_how_to_get_them(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "MODELS", tmp_path / "absent")
    bare = settings.model_copy(update={"data_dir": tmp_path})
    with background_server(bare) as url, Client(url, find_api_key(bare)) as client:
        client.create_gallery("lobby")
        response = client.http.post("/v1/galleries/lobby/images", files={"files": figure(0)})
        assert_problem(response, 503, "safetensors is missing", "Install reidserve again")
        assert client.gallery("lobby").image_count == 0
        eventually(lambda: "warming up" not in client.http.get("/readyz").text)
        assert_problem(client.http.get("/readyz"), 503, "Install reidserve again")
