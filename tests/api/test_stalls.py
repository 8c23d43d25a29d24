"""Clients that stall, against a small application behind the service's kind of connection."""

import asyncio
import json
import socket
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial

import pytest
import uvicorn

from reidserve.api import connection_limits, request_pool
from reidserve.api.connection_limits import BoundedConnection
from reidserve.api.request_pool import RequestPool
from reidserve.service.errors import BusyError
from tests.api.helpers import eventually

STALL_SECONDS = 0.5
ended = []
"""The paths of the requests that the application has finished with."""


async def application(scope, receive, send):
    """Answers with the body's size, before reading it, or without end, as the path says."""
    size, more, path = 0, scope["path"] != "/refused", scope["path"]
    while more:
        message = await receive()
        size, more = size + len(message.get("body", b"")), message.get("more_body")
    if path == "/slow":
        await asyncio.sleep(3 * STALL_SECONDS)
    await send({"type": "http.response.start", "status": 200})
    for _ in range(100 if path == "/download" else 0):
        await send({"type": "http.response.body", "body": bytes(2**20), "more_body": True})
    await send({"type": "http.response.body", "body": b"size %d." % size})
    ended.append(path)


@pytest.fixture(scope="module")
def address():
    connection = partial(BoundedConnection, STALL_SECONDS)
    config = uvicorn.Config(
        application, port=0, http=connection, lifespan="off", log_config=None, timeout_keep_alive=60
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    eventually(lambda: server.started)
    yield server.servers[0].sockets[0].getsockname()
    server.should_exit = True
    thread.join()


@pytest.fixture
def peer(address):
    with socket.create_connection(address, timeout=30) as connected:
        yield connected


def head(path, length=0):
    return f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n".encode()


def read(peer, until=None):
    """What arrives until these bytes have, or else until the server closes the connection."""
    received = b""
    with suppress(ConnectionResetError):
        while not (until and until in received) and (more := peer.recv(65536)):
            received += more
    return received


@pytest.mark.parametrize("sent", [head("/")[:20], head("/", 10**6) + bytes(500_000)], ids=len)
def test_half_a_request_gets_408(peer, sent):
    peer.sendall(sent)
    headers, _, body = read(peer).partition(b"\r\n\r\n")
    assert headers.startswith(b"HTTP/1.1 408")
    assert "REID_STALL_SECONDS" in json.loads(body)["detail"]


def test_the_application_is_released_from_a_stalled_body(peer):
    peer.sendall(head("/abandoned", 100))
    assert eventually(lambda: "/abandoned" in ended)


def test_a_connection_that_never_asks_is_closed(peer):
    assert read(peer) == b""


@pytest.mark.parametrize("start", [b"GET /", head("/", 10**6), head("/refused", 10**6)], ids=len)
def test_a_trickle_is_cut_off(peer, start):
    def trickle():
        for _ in range(1000):
            peer.sendall(b"a")
            time.sleep(STALL_SECONDS / 20)

    peer.sendall(start)
    with pytest.raises(ConnectionError):
        trickle()


def test_a_slow_upload_may_take_many_timeouts(peer):
    peer.sendall(head("/", 60_000))
    for _ in range(60):
        peer.sendall(bytes(1000))
        time.sleep(STALL_SECONDS / 20)
    assert b"size 60000." in read(peer, until=b"size 60000.")


def test_neither_the_servers_own_time_nor_a_rest_between_requests_counts(peer):
    peer.sendall(head("/slow"))
    assert b"size 0." in read(peer, until=b"0\r\n\r\n")
    time.sleep(2 * STALL_SECONDS)
    peer.sendall(head("/", 1) + b"a")
    assert b"size 1." in read(peer, until=b"size 1.")


def test_a_huge_refused_body_is_hung_up_on_only_while_it_lasts(peer, monkeypatch):
    monkeypatch.setattr(connection_limits, "_LONGEST_DRAINED", 1)
    monkeypatch.setattr(connection_limits, "_LINGER_SECONDS", STALL_SECONDS)
    peer.sendall(head("/refused", 2))
    read(peer, until=b"0\r\n\r\n")
    peer.sendall(b"ab" + head("/slow"))
    assert b"size 0." in read(peer, until=b"0\r\n\r\n")


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="needs Linux")
def test_a_client_that_never_reads_is_dropped(peer):
    peer.sendall(head("/download"))
    assert eventually(lambda: "/download" in ended)


def test_slow_bodies_hold_only_their_share_of_the_places(monkeypatch):
    pool = RequestPool(threads=1, length=2)
    with ExitStack() as held:
        for _ in range(2):
            held.enter_context(pool.place(share=0.01))
        monkeypatch.setattr(request_pool, "SLOW_SECONDS", 1000)
        with pytest.raises(BusyError):
            held.enter_context(pool.place(share=0.01))
        monkeypatch.setattr(request_pool, "SLOW_SECONDS", 0)
        for _ in range(2):
            held.enter_context(pool.place(share=1))
        with pytest.raises(BusyError):
            held.enter_context(pool.place(share=0.01))
    assert pool.admitted() == 0
