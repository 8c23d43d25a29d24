from contextlib import closing

import pytest
import sqlalchemy as sa

from reidserve.errors import ReidError
from reidserve.service.access import keys
from reidserve.service.context import open_context
from reidserve.service.runtime.startup import prepare
from reidserve.settings import Settings, find_api_key
from reidserve.storage.engine.database import Database, lock
from reidserve.storage.engine.postgresql import is_transient
from reidserve.storage.paging import PageRequest
from tests.api.helpers import eventually


@pytest.fixture
def database(cluster):
    with closing(Database(cluster.new_database(), lease_seconds=0.2)) as opened:
        yield opened


def test_a_silent_writer_loses_its_locks_and_its_commit(database):
    def pause_with_a_lock():
        with database.writing() as paused:
            lock(paused, "jobs")
            with database.writing() as other:
                lock(other, "jobs")

    with pytest.raises(sa.exc.DBAPIError) as raised:
        pause_with_a_lock()
    assert is_transient(raised.value)


def test_a_writer_that_stalls_halfway_through_a_statement_is_ended(database):
    count = sa.text("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND pid = :pid")

    def is_active(pid):
        with database.reading() as connection:
            return connection.scalar(count, {"pid": pid})

    with closing(database.engine.raw_connection()) as stalled:
        driver = stalled.driver_connection
        pid = driver.info.backend_pid
        driver.execute("CREATE TABLE rows (number int)")
        driver.pgconn.exec_(b"COPY rows FROM STDIN")
        assert is_active(pid)
        eventually(lambda: database.end_stalled_writers() or not is_active(pid))
        stalled.invalidate()


def test_a_faulty_statement_is_not_worth_another_try(database):
    with pytest.raises(sa.exc.DBAPIError) as raised, database.writing() as connection:
        connection.execute(sa.text("SELECT 1 / 0"))
    assert not is_transient(raised.value)


def test_a_key_file_holds_on_every_replica_until_it_is_replaced(cluster, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=cluster.new_database(), api_key=None)

    def start():
        prepare(settings)
        return find_api_key(settings).encode()

    first = start()
    assert start() == first
    with open_context(settings) as context:
        assert keys.recognise(context, first)
        settings.key_file.unlink()
        second = start()
        assert not keys.recognise(context, first)
        keys.revoke(context, str(keys.page(context, PageRequest()).items[-1].id))
        third = start()
        assert third != second
        assert keys.recognise(context, third)
        prepare(settings.model_copy(update={"api_key": "set"}))
        assert not keys.recognise(context, third)


@pytest.mark.parametrize(
    "url",
    ["postgresql://reid:secret@/reid?host={}", "mysql://a:secret@/b", "postgresql://a:secret/b"],
)
def test_a_database_that_cannot_be_opened_is_reported_without_its_password(tmp_path, url):
    with pytest.raises(ReidError, match="REID_DATABASE_URL") as raised:
        prepare(Settings(data_dir=tmp_path, database_url=url.format(tmp_path)))
    assert "secret" not in str(raised.value)
