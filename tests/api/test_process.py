"""A real `reid serve` on its default limits: its memory, a full disk, its log and its end."""

import json
import re
import resource
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from pathlib import Path

import httpx
import numpy as np
import pytest

from reidserve.api.server import DEADLINE_SECONDS
from reidserve.datasets.synthetic import png_bytes
from tests import bombs
from tests.api.helpers import (
    MULTIPART,
    OPENING,
    announce,
    assert_problem,
    enrol,
    eventually,
    figure,
    post,
    ranked_ids,
)
from tests.archives import tarred, zipped
from tests.machines.processes import Machine

pytestmark = pytest.mark.only_on("sqlite")

MB = 2**20
LOBBY = "/v1/galleries/lobby"

_WITH_SHORT_GRACE = """
import sys
from reidserve.api import server
from reidserve.cli.main import main
server.GRACE_SECONDS = 3
main(sys.argv[2:])
"""


class Server(Machine):
    def lines(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    @contextmanager
    def limited(self, kind, value):
        before = resource.prlimit(self.process.pid, kind)
        resource.prlimit(self.process.pid, kind, (value, before[1]))
        try:
            yield
        finally:
            resource.prlimit(self.process.pid, kind, before)

    def memory(self, entry):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.search(rf"{entry}:\s*(\d+)", status)[1])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("process") / "data"
    started = Server(folder, "serve", prefix=[sys.executable, "-c", _WITH_SHORT_GRACE])
    try:
        started.await_log('"Ready"')
        with started.client() as started.user:
            enrol(started.user, "lobby", range(3))
            yield started
    finally:
        started.kill()


def image(content):
    return lambda http: post(http, f"{LOBBY}/images", content())


def archive(content):
    return lambda http: http.post(f"{LOBBY}/imports", files={"file": content()})


def body(url, headers, megabytes):
    chunks = chain([OPENING], repeat(bytes(MB), megabytes))
    return lambda http: http.post(url, content=chunks, headers=headers)


PAST_A_LIMIT = {
    "image bytes": (image(lambda: bytes(200 * MB)), "REID_MAX_IMAGE_BYTES"),
    "pixels": (image(lambda: bombs.png(13_000)), "REID_MAX_IMAGE_PIXELS"),
    "tile": (image(lambda: bombs.tiff(32_768)), "REID_MAX_IMAGE_PIXELS"),
    "files": (lambda http: post(http, f"{LOBBY}/images", *[b"a"] * 1001), "REID_MAX_FILES"),
    "announced body": (
        body(f"{LOBBY}/images", MULTIPART | {"Content-Length": str(len(OPENING) + 300 * MB)}, 300),
        "REID_MAX_REQUEST_BYTES",
    ),
    "chunked body": (body(f"{LOBBY}/images", MULTIPART, 300), "REID_MAX_REQUEST_BYTES"),
    "chunked JSON": (body("/v1/models", {}, 300), "REID_MAX_JSON_BYTES"),
    "zip": (archive(lambda: bombs.zip_of_zeros(3000)), "REID_MAX_ARCHIVE_BYTES"),
    "tar": (archive(lambda: bombs.tar_of_zeros(3000)), "REID_MAX_ARCHIVE_BYTES"),
    "entries": (archive(lambda: bombs.zip_of_entries(500_000)), "REID_MAX_ARCHIVE_ENTRIES"),
    "metadata": (
        lambda http: post(http, f"{LOBBY}/images", figure(0), metadata=f'{{"a":"{"x" * 10**6}"}}'),
        "REID_MAX_METADATA_BYTES",
    ),
    "top_k": (lambda http: post(http, f"{LOBBY}/search", figure(0), top_k=10**12), "MAX_TOP_K"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_before_the_memory_is_spent(server, case):
    send, setting = PAST_A_LIMIT[case]
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before = server.memory("VmHWM")
    response = send(server.user.http)
    assert response.status_code in (413, 422)
    assert setting in response.text
    assert server.memory("VmHWM") - before < 64 * MB


def test_endless_headers_are_cut_off(server):
    url = server.user.http.base_url
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nPadding: ")
        with pytest.raises(ConnectionError):
            connection.sendall(b"a" * 64 * MB)


def test_a_disk_that_takes_no_more_gives_507_and_damages_nothing(server):
    """A limit on the size of files needs no privileges, and fails writes as a quota does."""
    client = server.user
    stored = sorted(ranked_ids(client, "lobby"))
    noise = png_bytes(np.random.default_rng(0).integers(0, 256, (500, 500, 3), np.uint8))
    with server.limited(resource.RLIMIT_FSIZE, MB // 2):
        assert_problem(post(client.http, f"{LOBBY}/images", noise), 507, "database")
        assert_problem(post(client.http, f"{LOBBY}/images", bytes(2 * MB)), 507, "TMPDIR")
        unpacks = archive(lambda: tarred({"Ada/1.png": bytes(MB)}))
        assert_problem(unpacks(client.http), 507, "data folder")
        assert sorted(ranked_ids(client, "lobby")) == stored
    assert client.gallery("lobby").image_count == len(stored)
    [item] = post(client.http, f"{LOBBY}/images", noise).json()["items"]
    assert client.http.get(f"{LOBBY}/images/{item['id']}/content").content == noise
    assert set(ranked_ids(client, "lobby")) == {*stored, item["id"]}


def test_the_log_is_json_and_holds_no_key_and_no_name(server):
    client, http = server.user, server.user.http
    key = client.create_key("Zelda's", "write").secret
    client.upload("lobby", {"Zelda.png": figure(7)}, identity="Zelda", metadata={"a": "Zelda"})
    client.wait(archive(lambda: zipped({"Zelda/1.png": figure(8)}))(http).json()["job_id"])
    archive(lambda: zipped({"../Zelda.png": b""}))(http)
    http.post(f"{LOBBY}/search", files={"files": ("Zelda.png", b"Zelda")})
    http.post(f"{LOBBY}/search", content=b"Zelda" + figure(0), headers=MULTIPART)
    http.get(f"{LOBBY}/images", params={"identity": "Zelda", "key": key})
    http.get("/Zelda", headers={"Authorization": f"Bearer {key}x", "X-Request-ID": key})
    headers = {"Authorization": f"Bearer {key}", "X-Request-ID": "erasure-1"}
    assert http.delete(f"{LOBBY}/identities/Zelda", headers=headers).is_success

    [line] = eventually(lambda: [e for e in server.lines() if e.get("request_id") == "erasure-1"])
    assert (line["route"], line["status"]) == ("/v1/galleries/{gallery}/identities/{name}", 200)
    assert "uvicorn.error" in {line["logger"] for line in server.lines()}
    assert not re.search("Zelda|reid_|PNG", server.log.read_text())


_STUCK = """
import os, signal, threading, uvicorn
from reidserve.api import server

async def stuck(scope, receive, send):
    await receive()
    await send({"type": "lifespan.startup.complete"})
    os.kill(os.getpid(), signal.SIGTERM)
    await receive()
    threading.Event().wait()

server.NOTICE_SECONDS, server.DEADLINE_SECONDS = 0, 1
server._Server(uvicorn.Config(stuck, host="127.0.0.1", port=0), threading.Event()).run()
"""


def test_a_shutdown_that_hangs_is_cut_short():
    ended = subprocess.run([sys.executable, "-c", _STUCK], capture_output=True, timeout=120)
    assert ended.returncode == 1
    assert b"cut short" in ended.stderr


def test_on_sigterm_it_turns_unready_finishes_its_requests_and_ends(server):
    """The last test here, since it ends the server."""
    http = server.user.http
    rest = OPENING + figure(9) + b"\r\n--edge--\r\n"

    def refuses_connections():
        with suppress(httpx.TransportError):
            return not http.get("/healthz")
        return True

    with (
        announce(http, f"{LOBBY}/images", len(rest)) as slow,
        announce(http, f"{LOBBY}/images", len(rest)) as stalled,
    ):
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: http.get("/readyz").is_error)
        assert_problem(http.get("/readyz"), 503, "shutting down")
        eventually(refuses_connections)
        slow.send(rest)
        assert "id" in json.load(slow.getresponse())["items"][0]
        assert json.load(stalled.getresponse())["type"].endswith("shut-down")
    assert server.process.wait(2 * DEADLINE_SECONDS) == -signal.SIGTERM
    assert server.lines()[-1]["message"].startswith("Finished server process")
