"""The client against mocks. tests/cli/test_client_calls.py uses it against a real server."""

import io
import re
import subprocess
import sys

import httpx
import numpy as np
import pytest
from PIL import Image

from reidserve.client import Client, ServiceError, results
from reidserve.client.discovery import find_access
from reidserve.client.forms import file_parts
from reidserve.errors import ReidError

JOB = {
    "id": "1",
    "kind": "train",
    "galleries": ["lobby"],
    "stage": "training",
    "progress": 0.5,
    "activations": [],
    "model_id": None,
    "error": None,
    "created_at": "2026-01-01T00:00:00Z",
    "finished_at": None,
}
ACCEPTED = httpx.Response(202, json={"job_id": "7"})
DROPPED, REFUSED = httpx.ReadError("reset"), httpx.ConnectError("refused")


def problem(status, kind, **headers):
    body = {"type": f"urn:reidserve:problem:{kind}", "detail": f"It is {kind}."}
    headers = {"content-type": "application/problem+json", **headers}
    return httpx.Response(status, json=body, headers=headers)


BUSY = problem(429, "busy", **{"retry-after": "2"})


def scripted(*replies, **options):
    """A client whose server gives these replies and then repeats the last, and its requests."""
    requests = []

    def answer(request):
        reply = replies[min(len(requests), len(replies) - 1)]
        requests.append(request)
        if isinstance(reply, Exception):
            raise reply
        return reply

    transport = httpx.MockTransport(answer)
    return Client("http://127.0.0.1", "key", transport=transport, **options), requests


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    pauses = []
    clock = type("Clock", (), {"sleep": pauses.append, "monotonic": lambda: sum(pauses)})
    for module in ("connection", "calls.jobs"):
        monkeypatch.setattr(f"reidserve.client.{module}.time", clock)
    return pauses


def test_it_loads_nothing_heavy():
    script = "import sys, reidserve.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "httpx" in loaded
    assert not {"faiss", "numba", "numpy", "sqlalchemy", "torch"} & set(loaded)


def test_a_newer_servers_fields_and_kinds_of_job_are_accepted():
    job = {
        "id": "1",
        "kind": "video",
        "galleries": [],
        "state": "queued",
        "stage": "waiting",
        "progress": 0,
        "model_id": None,
        "activations": [{"gallery": "lobby", "switches": False, "reason": "", "tracks": 3}],
        "error": None,
        "created_at": "2027-01-01T00:00:00Z",
        "finished_at": None,
        "frames": 12,
    }
    found = scripted(httpx.Response(200, json=job))[0].job("1")
    assert isinstance(found, results.Job)
    assert (found.kind, found.activations[0].gallery) == ("video", "lobby")


def test_a_server_that_is_not_there(pauses):
    with pytest.raises(ServiceError, match="reid serve"):
        scripted(REFUSED)[0].gallery("lobby")
    assert pauses == [0.5, 1, 2]


@pytest.mark.parametrize(
    ("status", "message"), [(502, "a%3Fb answered 502"), (200, "did not answer as reidserve")]
)
def test_an_answer_that_is_not_the_services_own(status, message):
    with pytest.raises(ServiceError, match=message):
        scripted(httpx.Response(status, html="<h1>Hello</h1>"))[0].gallery("a?b")


@pytest.mark.parametrize("name", ["", "lobby/images/17"])
def test_a_name_that_would_reach_another_route_is_not_sent(name):
    client, requests = scripted(httpx.Response(204))
    with pytest.raises(ReidError, match="name"):
        client.delete_gallery(name)
    assert requests == []


def test_an_upload_is_repeated_under_the_same_keys(pauses):
    client, requests = scripted(DROPPED, BUSY, httpx.Response(200, json={"items": []}))
    client.upload("lobby", [b"one", b"two"])
    keys = [re.findall(rb'"upload_key"\r\n\r\n(\w+)', request.content) for request in requests]
    assert keys == [keys[0]] * 3
    assert len(set(keys[0])) == 2
    assert pauses == [0.5, 2]


def test_a_full_queue_is_not_waited_on_for_ever(pauses):
    with pytest.raises(ServiceError) as caught:
        scripted(BUSY, busy_seconds=5)[0].gallery("lobby")
    assert (caught.value.status, caught.value.kind, pauses) == (429, "busy", [2, 2])


@pytest.mark.parametrize(
    "start",
    [
        lambda client: client.train("lobby"),
        lambda client: client.switch("lobby", "trained-1"),
        lambda client: client.evaluate("lobby"),
        lambda client: client.import_archive("lobby", __file__),
    ],
)
def test_a_job_is_asked_for_again_only_if_it_cannot_have_started(start):
    client, requests = scripted(REFUSED, BUSY, ACCEPTED)
    assert start(client) == "7"
    assert len({len(request.content) for request in requests}) == 1

    client, requests = scripted(DROPPED, ACCEPTED)
    with pytest.raises(ServiceError, match="whether the call took effect"):
        start(client)
    assert len(requests) == 1


def test_a_deletion_whose_answer_was_lost_is_no_error():
    scripted(DROPPED, problem(404, "not-found"))[0].delete_image("lobby", "1")
    with pytest.raises(ServiceError, match="not-found"):
        scripted(REFUSED, problem(404, "not-found"))[0].delete_image("lobby", "1")


def test_a_download_that_is_cut_off_starts_afresh_or_leaves_no_file(tmp_path):
    def cut_off():
        yield b"the first half"
        raise DROPPED

    client, _ = scripted(httpx.Response(200, content=cut_off()), retries=0)
    with pytest.raises(ServiceError):
        client.export_gallery("lobby", tmp_path / "a.tar")
    assert list(tmp_path.iterdir()) == []
    replies = httpx.Response(200, content=cut_off()), httpx.Response(200, content=b"all")
    scripted(*replies)[0].export_gallery("lobby", tmp_path / "a.tar")
    assert (tmp_path / "a.tar").read_bytes() == b"all"


def test_lists_follow_the_cursor():
    pages = [
        {"items": [JOB | {"id": job_id, "state": "failed"}], "next_cursor": cursor}
        for job_id, cursor in (("1", "1"), ("2", None))
    ]
    client, requests = scripted(*(httpx.Response(200, json=page) for page in pages))
    assert [job.id for job in client.jobs(state="failed")] == ["1", "2"]
    assert [request.url.params.get("cursor") for request in requests] == [None, "1"]
    assert requests[1].url.params["state"] == "failed"


def test_waiting_reports_progress_and_raises_on_a_cancellation_or_a_timeout():
    running, cancelled = (
        httpx.Response(200, json=JOB | {"state": state}) for state in ("running", "cancelled")
    )
    reports = []
    with pytest.raises(ServiceError, match="Job 1 was cancelled"):
        scripted(running, cancelled)[0].wait("1", lambda *report: reports.append(report))
    assert reports == [("training", 0.5)]
    with pytest.raises(ServiceError, match="still running after 1 seconds"):
        scripted(running)[0].wait("1", timeout=1)


def test_arrays_are_sent_without_loss():
    stack = np.random.default_rng(0).integers(0, 256, (2, 16, 8, 3), np.uint8)
    for given, expected in [(stack, stack), (stack[0, ..., ::-1], stack[:1, ..., ::-1])]:
        sent = [np.asarray(Image.open(io.BytesIO(file))) for _, (_, file) in file_parts(given)]
        np.testing.assert_array_equal(sent, expected)
    for bad in (stack[0] / 255, stack[0].transpose(2, 0, 1)):
        with pytest.raises(ReidError, match="uint8"):
            file_parts(bad)


class TestFindingTheServer:
    """Nothing is sent here: `find_access` only says what would be."""

    @pytest.fixture(autouse=True)
    def _key_file(self, monkeypatch, tmp_path):
        for name in ("API_KEY", "URL", "HOST", "PORT"):
            monkeypatch.delenv(f"REID_{name}", raising=False)
        monkeypatch.setenv("REID_DATA_DIR", str(tmp_path))
        (tmp_path / "api-key").write_text("local\n")

    @pytest.mark.parametrize(
        ("host", "url"), [("0.0.0.0", "http://127.0.0.1:8000"), ("::", "http://[::1]:8000")]
    )
    def test_a_server_on_every_address_is_reached_on_loopback(self, monkeypatch, host, url):
        monkeypatch.setenv("REID_HOST", host)
        assert (find_access().url, find_access().key) == (url, "local")

    @pytest.mark.parametrize(
        ("variable", "value"),
        [
            ("REID_HOST", "reid.invalid"),
            ("REID_URL", "http://127.0.0.1.invalid"),
            ("REID_URL", "http://localhost@reid.invalid"),
        ],
    )
    def test_another_host_gets_only_a_key_that_is_set(self, monkeypatch, variable, value):
        monkeypatch.setenv(variable, value)
        with pytest.raises(ReidError, match="Set REID_API_KEY"):
            find_access()
        monkeypatch.setenv("REID_API_KEY", "theirs")
        assert find_access().key == "theirs"

    def test_a_local_key_goes_through_no_proxy(self):
        with Client(find_access().url, "local") as client:
            assert not client.http.trust_env


PROXY_FAULTS = [httpx.Response(status, html="<h1>No</h1>") for status in (502, 503, 504)]


def test_a_safe_call_outlasts_a_load_balancers_faults(pauses):
    client, _ = scripted(*PROXY_FAULTS, httpx.Response(200, json=JOB | {"state": "running"}))
    assert client.job("1").state == "running"
    assert pauses == [1, 1, 2]
    scripted(PROXY_FAULTS[0], problem(404, "not-found"))[0].delete_image("lobby", "1")


@pytest.mark.parametrize("fault", [*PROXY_FAULTS, problem(503, "shut-down")])
def test_a_job_is_not_asked_for_again_after_a_fault_that_may_have_followed_it(fault):
    client, requests = scripted(fault, ACCEPTED)
    with pytest.raises(ServiceError, match="whether the call took effect"):
        client.train("lobby")
    assert len(requests) == 1


def test_a_job_is_asked_for_again_after_a_refusal_that_comes_before_any_work(pauses):
    unready = problem(503, "not-ready", **{"retry-after": "2"})
    assert scripted(unready, problem(408, "stalled"), ACCEPTED)[0].train("lobby") == "7"
    assert pauses == [2, 1]
