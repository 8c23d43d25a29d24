"""What the API says when its database or its disk fails. `test_process` has failing writes too."""

import json
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from reidserve.service.runtime.logs import JsonLines
from reidserve.storage.engine.database import Database
from tests.api.helpers import assert_problem, eventually


@contextmanager
def transactions_starting_with(action):
    """Background threads are spared, since they would rest after a failure."""

    def instead(opening):
        def begin(database):
            if threading.current_thread().name.startswith(("server", "requests", "AnyIO")):
                action()
            return opening(database)

        return begin

    with pytest.MonkeyPatch.context() as patch:
        for name in ("reading", "writing"):
            patch.setattr(Database, name, instead(getattr(Database, name)))
        yield


def raising(error):
    def action():
        raise sa.exc.DBAPIError("INSERT", None, error) from error

    return action


def fill_sqlite():
    with sa.create_engine("sqlite://").connect() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql("CREATE TABLE t (a)")


def connect_to_nothing():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql+psycopg://reid:hunter2@127.0.0.1:{deaf.getsockname()[1]}/reid"
        sa.create_engine(url).connect()


def logged(caplog):
    return "\n".join(map(JsonLines().format, caplog.records))


@pytest.mark.parametrize("action", [fill_sqlite, raising(psycopg.errors.DiskFull())])
def test_a_full_database_answers_507(http, path, action):
    with transactions_starting_with(action):
        assert_problem(http.put(path), 507, "database is full", "Make room")


def test_an_export_that_finds_no_room_says_so(http, path, monkeypatch):
    def on_a_full_disk(**_):
        return Path("/dev/full").open("r+b")

    monkeypatch.setattr("tempfile.TemporaryFile", on_a_full_disk)
    assert_problem(http.get(f"{path}/export"), 507, "data folder")


@pytest.mark.parametrize(
    "action",
    [
        connect_to_nothing,
        raising(psycopg.errors.AdminShutdown()),
        raising(psycopg.errors.IdleInTransactionSessionTimeout()),
    ],
)
def test_without_its_database_the_service_is_alive_and_unready(http, path, action, caplog):
    stored_key = {"Authorization": "Bearer one that must be looked up"}
    with transactions_starting_with(action):
        for response in (http.get(path), http.get(path, headers=stored_key), http.get("/readyz")):
            assert_problem(response, 503, "database cannot be reached")
            assert int(response.headers["retry-after"]) > 0
        assert http.get("/healthz").is_success
    assert eventually(lambda: http.get("/readyz").is_success)
    assert "hunter2" not in logged(caplog)


def test_a_database_that_hangs_makes_the_service_unready(http, monkeypatch):
    monkeypatch.setattr("reidserve.api.routes.health._DATABASE_SECONDS", 0.05)
    release = threading.Event()
    with transactions_starting_with(release.wait):
        response = http.get("/readyz")
        release.set()
    assert_problem(response, 503, "database cannot be reached")


def test_a_defect_is_logged_with_its_place_and_without_the_name_that_it_quotes(http, path, caplog):
    error = psycopg.errors.UniqueViolation("Key (name)=(Zelda) already exists.")
    with transactions_starting_with(raising(error)):
        response = http.get(path)
    assert_problem(response, 500, "log")
    assert "Zelda" not in response.text + logged(caplog)
    outer, inner = json.loads(logged(caplog).splitlines()[0])["errors"]
    assert any("reidserve/service/" in frame for frame in outer["stack"])
    assert (inner["type"], inner["reason"]) == ("psycopg.errors.UniqueViolation", "23505")
