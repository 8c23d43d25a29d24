"""What the client does when things go wrong. The API's tests use it against a real server."""

import httpx
import pytest

from reidserve.client import Client, ServiceError


def client_of(answer):
    client = Client("http://127.0.0.1", "key")
    client.http.close()
    client.http = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(answer))
    return client


def test_a_server_that_is_not_there():
    def refuse(request):
        raise httpx.ConnectError("refused")

    with client_of(refuse) as client, pytest.raises(ServiceError, match="reid serve"):
        client.gallery("lobby")


def test_an_error_that_is_not_the_services_own():
    with (
        client_of(lambda _: httpx.Response(502, html="<h1>Bad gateway</h1>")) as client,
        pytest.raises(ServiceError, match=r"/v1/galleries/a%3Fb answered 502"),
    ):
        client.gallery("a?b")


def test_waiting_reports_progress_and_raises_on_a_cancellation():
    states, reports = iter(["running", "cancelled"]), []
    job = {"id": "1", "stage": "training", "progress": 0.5, "model_id": None, "error": None}
    with (
        client_of(lambda _: httpx.Response(200, json=job | {"state": next(states)})) as client,
        pytest.raises(ServiceError, match="Job 1 was cancelled"),
    ):
        client.wait("1", lambda *report: reports.append(report))
    assert reports == [("training", 0.5)]
