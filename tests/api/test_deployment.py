"""A server in an oddly named folder, which pages on one other origin may call."""

import subprocess
import sys

import httpx
import pytest

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.errors import ReidError
from reidserve.settings import Settings, find_api_key, read_settings
from tests.api.helpers import enrol

ORIGIN = "http://127.0.0.1:3000"
FOLDER = "what? my%20data #1 é"


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return tmp_path_factory.mktemp("parent")


@pytest.fixture(scope="module")
def deployed(parent):
    settings = Settings(port=0, data_dir=parent / FOLDER, cors_origins=ORIGIN, worker_niceness=0)
    with background_server(settings) as url, Client(url, find_api_key(settings)) as client:
        yield client


def preflight(http, origin):
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    return httpx.options(http.base_url.join("/v1/galleries/a/search"), headers=headers)


def test_a_listed_origin_passes_the_preflight_and_can_read_refusals(deployed):
    allowed = preflight(deployed.http, ORIGIN).raise_for_status().headers
    assert allowed["access-control-allow-origin"] == ORIGIN
    assert allowed["access-control-allow-headers"] == "authorization"
    keyless = httpx.get(deployed.http.base_url.join("/v1/galleries"), headers={"Origin": ORIGIN})
    assert (keyless.status_code, keyless.headers["access-control-allow-origin"]) == (401, ORIGIN)


def test_no_other_origin_is_allowed_and_by_default_none(deployed, http):
    for server, origin in ((deployed.http, "http://127.0.0.1:3001"), (http, ORIGIN)):
        assert "access-control-allow-origin" not in preflight(server, origin).headers


def test_origins_are_read_as_browsers_write_them(monkeypatch):
    monkeypatch.setenv("REID_CORS_ORIGINS", "https://App.example:443/, http://[::1]:3000")
    assert read_settings().cors_origins == ("https://app.example", "http://[::1]:3000")


@pytest.mark.parametrize("origin", ["*", "app.example", "https://*.example", "https://a.example/b"])
def test_what_is_no_origin_is_refused(origin):
    with pytest.raises(ReidError, match="REID_CORS_ORIGINS"):
        read_settings(cors_origins=origin)


@pytest.mark.only_on("sqlite")
def test_a_data_folders_name_is_no_url_to_the_server_its_worker_or_a_backup(deployed, parent):
    enrol(deployed, "lobby", [0])
    deployed.wait(deployed.switch("lobby", "untrained-1"))
    command = [sys.executable, "-c", "from reidserve.cli.main import main; main()"]
    for verb, folder in (("backup", FOLDER), ("restore", "a%2Fb?c")):
        subprocess.run([*command, verb, "backup", "--data-dir", folder], cwd=parent, check=True)
    assert {each.name for each in parent.iterdir()} == {FOLDER, "a%2Fb?c", "backup"}
    assert {each.parent.name for each in parent.rglob("reid.db")} == {FOLDER, "a%2Fb?c"}
