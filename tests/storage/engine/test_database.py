from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from reidserve.storage.galleries import galleries, identities
from reidserve.storage.models import models
from reidserve.storage.paging import PageRequest
from reidserve.storage.tables import metadata


@pytest.fixture
def gallery(database):
    with database.writing() as connection:
        models.add(connection, "plain", {})
        return galleries.create(connection, "lobby", "plain")


def test_the_migrations_make_the_tables(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.only_on("sqlite")
def test_the_migrations_keep_keys_from_being_reused(database):
    """Alembic's comparison does not see AUTOINCREMENT."""
    query = sa.text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")
    with database.reading() as connection:
        counting = set(connection.scalars(query))
    tables = metadata.tables.values()
    assert counting == {each.name for each in tables if each.kwargs.get("sqlite_autoincrement")}


def test_migrating_again_keeps_the_data(database, gallery):
    database.migrate()
    with database.reading() as connection:
        assert galleries.every(connection) == [gallery]


def test_a_reader_keeps_its_view_while_another_commits(database, gallery):
    with database.reading() as reader:
        assert galleries.by_id(reader, gallery.id) == gallery
        with database.writing() as writer:
            galleries.delete(writer, gallery)
        assert galleries.by_id(reader, gallery.id) == gallery


def test_writers_that_read_first_wait_for_their_turn(database, gallery):
    def revise(_):
        with database.writing() as connection:
            return galleries.revise(connection, galleries.by_name(connection, "lobby").id).revision

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(revise, range(40))) == list(range(1, 41))


def test_a_database_error_does_not_show_a_name(database):
    with pytest.raises(sa.exc.IntegrityError) as raised, database.writing() as connection:
        identities.enrol(connection, 404, ["Zoë"])
    assert "Zoë" not in str(raised.value)


def test_paging_skips_nothing_when_rows_go(database, gallery):
    with database.writing() as connection:
        for name in "abc":
            galleries.create(connection, name, "plain")
        first = galleries.page(connection, PageRequest(limit=2))
        galleries.delete(connection, gallery)
        second = galleries.page(connection, PageRequest(first.next_cursor, limit=2))
    assert [each.name for each in first.items + second.items] == ["lobby", "a", "b", "c"]
    assert second.next_cursor is None
