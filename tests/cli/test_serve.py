"""`reid serve` as a real process, which is really killed."""

import fcntl
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from reidserve.client import Client, ServiceError
from tests.api.helpers import enrol, eventually, figure, ranked_ids


class Server:
    """One data folder, served by one process after another."""

    def __init__(self, folder):
        self.data_dir, self.log = folder / "data", folder / "log"

    def start(self):
        command = [Path(sys.executable).with_name("reid"), "serve", "--port", "0"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("REID_")}
        environment |= {"REID_WORKER_NICENESS": "0", "REID_MAX_JOB_RECOVERIES": "1"}
        environment["REID_LEASE_SECONDS"] = "3600"  # A death in this folder waits for no lease.
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--data-dir", self.data_dir], env=environment, stderr=log
            )
        [url] = eventually(lambda: self.logged(r"running on (http://\S+)"))
        self.client = Client(url, (self.data_dir / "api-key").read_text().strip())

    def logged(self, pattern):
        assert self.process.poll() is None, self.log.read_text()
        return re.findall(pattern, self.log.read_text())

    def stop(self, how):
        """Signal the server alone, and see that its worker goes with it."""
        self.process.send_signal(how)
        self.process.wait()
        for path in self.data_dir.glob("workers/*.lock"):
            eventually(lambda path=path: _acquired(path))

    def restart(self):
        self.client.http.close()
        self.start()

    def kill_worker(self):
        workers = self.logged(r"Started worker (\d+)")
        os.kill(int(workers[-1]), signal.SIGKILL)
        eventually(lambda: self.logged(r"Started worker (\d+)") != workers)


def _acquired(path):
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("serve"))
    server.start()
    try:
        yield server
    finally:
        server.client.http.close()
        server.stop(signal.SIGTERM)


@pytest.fixture(scope="module")
def labelled_ids(server):
    return [image for camera in (0, 1) for image in enrol(server.client, "few", range(5), camera)]


def test_it_listens_on_loopback_and_keeps_the_key_out_of_the_log(server):
    assert server.client.http.base_url.host == "127.0.0.1"
    assert server.logged("api-key")
    assert not server.logged("reid_")


def test_kill_during_uploads_loses_no_acknowledged_image(server):
    acknowledged = {}

    def upload_for_ever(people):
        while True:
            acknowledged.update(zip(enrol(server.client, "lobby", people), people, strict=True))

    with ThreadPoolExecutor() as pool:
        uploaders = [pool.submit(upload_for_ever, people) for people in ([0, 1], [2, 3], [4, 5])]
        try:
            eventually(lambda: len(acknowledged) >= 8 or any(each.done() for each in uploaders))
        finally:
            server.stop(signal.SIGKILL)
    server.restart()

    assert all("did not answer" in str(each.exception()) for each in uploaders)
    for image_id, person in acknowledged.items():
        response = server.client.http.get(f"/v1/galleries/lobby/images/{image_id}/content")
        assert response.content == figure(person)
    found = ranked_ids(server.client, "lobby")
    assert set(found) >= set(acknowledged)
    assert len(found) == server.client.gallery("lobby").image_count
    assert len(found) % 2 == 0, "a request is stored whole or not at all"


def test_kill_during_training_and_the_job_finishes(server, labelled_ids):
    job_id = server.client.train(["few"], activate_on=["few"])
    eventually(lambda: server.client.job(job_id).progress > 0)
    server.stop(signal.SIGKILL)
    server.restart()

    assert server.client.job(job_id).state == "running"
    job = server.client.wait(job_id)
    assert server.client.gallery("few").model_id == job.model_id
    assert sorted(ranked_ids(server.client, "few")) == sorted(labelled_ids)


def test_a_job_that_keeps_killing_its_worker_fails_and_makes_way(server, labelled_ids):
    client = server.client
    doomed = client.train(["few"])
    following = client.switch("few", client.gallery("few").model_id)
    eventually(lambda: client.job(doomed).progress > 0)
    server.kill_worker()
    left_off = client.job(doomed)
    eventually(lambda: client.job(doomed) != left_off)
    server.kill_worker()
    with pytest.raises(ServiceError, match="REID_MAX_JOB_RECOVERIES"):
        client.wait(doomed)
    assert client.wait(following).state == "succeeded"
