"""Two replicas and three workers on one PostgreSQL, which are really stopped, paused and killed.

The tests go on from each other, since starting the processes is most of the time that they take.
"""

import signal
from contextlib import ExitStack, closing
from types import SimpleNamespace
from uuid import uuid4

import pytest
import sqlalchemy as sa

from reidserve.storage.engine.database import Database
from tests.api.helpers import enrol, eventually, figure, ranked_ids
from tests.archives import zipped
from tests.machines.processes import Machine

_RUNNING = sa.text(
    "SELECT executor_id, queue_name FROM dbos.workflow_status WHERE status = 'PENDING'"
    " AND (workflow_uuid IN (SELECT 'job-' || id || '-' || attempt FROM jobs"
    " WHERE finished_at IS NULL)"
    " OR workflow_uuid IN (SELECT 'chunk-' || id || '-' || attempt FROM chunks))"
)
_FILES = 160


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    """All start at once, on an empty database."""
    folder, url = tmp_path_factory.mktemp("machines"), cluster.new_database()
    with ExitStack() as stack:

        def start(*arguments):
            machine = Machine(folder / uuid4().hex, *arguments, database_url=url, lease_seconds=4)
            stack.callback(machine.kill)
            return machine

        replicas = [start("serve", "--no-worker") for _ in range(2)]
        workers = [start("worker") for _ in range(3)]
        for replica in replicas:
            replica.await_log("Ready")
        archive = folder / "crops.zip"
        archive.write_bytes(zipped({f"Ada/{n:03}.png": figure(0) for n in range(_FILES)}))
        yield SimpleNamespace(
            replicas=replicas,
            # Each is called with the key in the other's file.
            clients=[stack.enter_context(a.client(b)) for a, b in (replicas, replicas[::-1])],
            workers={each.await_log(r"Worker (\w+) is taking")[0]: each for each in workers},
            database=stack.enter_context(closing(Database(url))),
            archive=archive,
        )


def running(site, queue):
    with site.database.reading() as connection:
        return [row[0] for row in connection.execute(_RUNNING) if row[1] == queue]


def start_import(site):
    gallery = site.clients[0].create_gallery(uuid4().hex).name
    return gallery, site.clients[0].import_archive(gallery, site.archive)


def assert_imported(site, gallery, job_id):
    client = site.clients[1]
    client.wait(job_id)
    assert [each.filename for each in client.images(gallery)] == [
        f"{number:03}.png" for number in range(_FILES)
    ]
    assert len(ranked_ids(client, gallery, top_k=1000)) == _FILES


def test_each_replica_sees_the_others_last_write(site):
    first, second = site.clients
    held = []
    for writer, reader in [(first, second), (second, first)] * 2:
        held += enrol(writer, "lobby", [0, 1])
        assert sorted(ranked_ids(reader, "lobby")) == sorted(held)
        writer.delete_image("lobby", held.pop(0))
        assert sorted(ranked_ids(reader, "lobby")) == sorted(held)
    assert not any(replica.logged("Started worker") for replica in site.replicas)


def test_an_import_spreads_and_outlasts_a_crash_of_the_database(site, cluster):
    gallery, job_id = start_import(site)
    eventually(lambda: len(set(running(site, "chunks"))) > 1)
    cluster.stop()
    try:
        for worker in site.workers.values():
            worker.await_log("Waiting for the database")
    finally:
        cluster.start()
    assert_imported(site, gallery, job_id)


def test_a_paused_worker_loses_its_job_and_comes_back_harmless(site):
    gallery, job_id = start_import(site)
    eventually(lambda: running(site, "chunks"))
    paused = site.workers[running(site, "short")[0]]
    paused.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: site.clients[0].gallery(gallery).image_count)
        site.clients[0].wait(job_id)
    finally:
        paused.process.send_signal(signal.SIGCONT)
    paused.await_log(rf"job-{job_id}-\d+ stops")
    assert_imported(site, gallery, job_id)


def test_a_switch_outlasts_a_worker_that_is_stopped_and_one_that_never_returns(site):
    client = site.clients[0]
    gallery = max(client.galleries(), key=lambda each: each.image_count).name
    job_id = client.switch(gallery, "untrained-1")
    [name] = eventually(lambda: running(site, "short"))
    site.workers[eventually(lambda: set(running(site, "chunks")) - {name}).pop()].kill()
    stopped = site.workers[name]
    stopped.process.terminate()
    assert stopped.process.wait() == 0
    assert name not in running(site, "short") + running(site, "chunks")
    client.wait(job_id)
    answer = site.clients[1].search(gallery, figure(0), top_k=1000)
    assert (answer.model_id, len(answer.results)) == ("untrained-1", _FILES)
