"""One real server with a real worker, whose limits are low enough to be reached cheaply."""

from uuid import uuid4

import httpx
import pytest

from reidserve.api.server import background_server
from reidserve.client import Client
from reidserve.settings import Settings, find_api_key
from tests.api.helpers import enrol
from tests.detectors import figure_finder


@pytest.fixture(scope="session")
def settings(tmp_path_factory, new_database_url):
    return Settings(
        host="127.0.0.1",
        port=0,
        data_dir=tmp_path_factory.mktemp("served"),
        database_url=new_database_url(),
        worker_niceness=0,
        detector=figure_finder(tmp_path_factory.mktemp("detector")),
        max_image_bytes=100_000,
        max_image_pixels=100_000,
        max_files=20,
        max_frames=4,
        max_request_bytes=1_000_000,
        max_archive_entries=50,
        max_json_bytes=10_000,
        max_metadata_bytes=1000,
        max_top_k=100,
        max_shots=3,
        max_batch_results=200,
        max_queued_requests=10,
    )


@pytest.fixture(scope="session")
def client(settings):
    with background_server(settings) as url, Client(url, find_api_key(settings)) as connected:
        yield connected


@pytest.fixture(scope="session")
def http(client):
    return client.http


@pytest.fixture
def gallery(client):
    """The name of a new, empty gallery."""
    return client.create_gallery(uuid4().hex).name


@pytest.fixture
def path(gallery):
    return f"/v1/galleries/{gallery}"


@pytest.fixture(scope="session")
def labelled(client):
    """A gallery of sixteen people under two cameras, the fewest that can be validated on."""
    for camera in (0, 1):
        enrol(client, "labelled", range(100, 116), camera)
    return "labelled"


@pytest.fixture(scope="session")
def stranger(http):
    with httpx.Client(base_url=http.base_url, timeout=None) as keyless:
        yield keyless


@pytest.fixture(scope="session")
def operations(stranger):
    paths = stranger.get("/openapi.json").json()["paths"]
    return {
        (method.upper(), path): operation
        for path, methods in paths.items()
        for method, operation in methods.items()
        if path.startswith("/v1")
    }
