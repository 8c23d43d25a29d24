"""A later release's migration loses nothing of what the first release stored, or is undone."""

import lzma
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from reidserve.errors import ReidError
from reidserve.resources import MIGRATIONS
from reidserve.storage.backups import copying, file, schema
from reidserve.storage.engine import database as databases
from reidserve.storage.engine.database import Database
from reidserve.storage.tables import descriptors, images, metadata

STORED = Path(__file__).parent / "1"

_MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision, may_shrink = "later", {head!r}, {may_shrink!r}
def upgrade():
    {body}
"""
_ALTER_IMAGES = """
    with op.batch_alter_table("images") as images:
        images.alter_column("filename", nullable=True)
"""


@pytest.fixture(scope="module")
def released():
    """The rows and the last id of each table."""
    with file.checked(STORED / "all.backup") as (_, manifest):
        return manifest.tables


@pytest.fixture
def later_release(monkeypatch, tmp_path):
    def install(body, may_shrink=()):
        folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
        head = ScriptDirectory(MIGRATIONS).get_current_head()
        text = _MIGRATION.format(head=head, may_shrink=may_shrink, body=body)
        (folder / "versions" / "later.py").write_text(text)
        monkeypatch.setattr(databases, "MIGRATIONS", folder)

    return install


@pytest.fixture(scope="module")
def released_file():
    return lzma.decompress((STORED / "reid.db.xz").read_bytes())


@pytest.fixture
def stored(tmp_path, released_file):
    (tmp_path / "reid.db").write_bytes(released_file)
    with closing(Database(f"sqlite:///{tmp_path / 'reid.db'}")) as database:
        yield database


@pytest.fixture
def empty(tmp_path, new_database_url):
    with closing(Database(new_database_url() or f"sqlite:///{tmp_path / 'new.db'}")) as database:
        yield database


def row_counts(database, names):
    count = sa.select(sa.func.count())
    with database.reading() as connection:
        return {name: connection.scalar(count.select_from(sa.table(name))) for name in names}


def last_ids(database, released):
    counting = (name for name, table in released.items() if table.last_id is not None)
    with database.reading() as connection:
        return {name: schema.last_id(connection, metadata.tables[name]) for name in counting}


def test_altering_images_at_a_start_keeps_every_row(stored, released, later_release):
    before = row_counts(stored, released)
    assert min(before[name] for name in ("image_files", "descriptors", "confirmations")) > 0
    later_release(_ALTER_IMAGES)
    stored.migrate()
    assert row_counts(stored, released) == before
    with stored.writing() as connection:  # Foreign keys are on again, and still cascade.
        connection.execute(images.delete())
        assert connection.execute(descriptors.select()).all() == []


def test_altering_images_in_a_restore_keeps_every_row(empty, released, later_release):
    later_release(_ALTER_IMAGES)
    copying.restore(empty, STORED / "all.backup")
    assert row_counts(empty, released) == {name: each.rows for name, each in released.items()}
    assert all(last > released[name].last_id for name, last in last_ids(empty, released).items())


def test_rebuilding_every_table_keeps_the_schema_and_the_counters(stored, released, later_release):
    with stored.writing() as connection:
        schema.set_last_id(connection, images, 10**6)
    before = row_counts(stored, released), last_ids(stored, released)
    later_release(f"""
    for name in {list(metadata.tables)}:
        with op.batch_alter_table(name, recreate="always"):
            pass
    """)
    stored.migrate()
    assert (row_counts(stored, released), last_ids(stored, released)) == before
    with stored.reading() as connection:
        found = compare_metadata(MigrationContext.configure(connection), metadata)
    assert [each for each in found if each[0] not in ("remove_table", "remove_index")] == []


@pytest.mark.parametrize(
    ("body", "harm"),
    [
        ('op.execute("DELETE FROM confirmations")', r"lose rows \(1 of confirmations\)"),
        ('op.drop_table("descriptors")', "lose rows .* of descriptors"),
        ('op.execute("UPDATE images SET gallery_id = 404")', r"refer to nothing \(in images\)"),
        (
            'op.drop_table("chunks"); op.create_table("chunks", sa.Column("id", sa.Integer))',
            r"used twice \(in chunks\)",
        ),
    ],
)
def test_a_harmful_migration_is_undone(stored, released, later_release, body, harm):
    before = row_counts(stored, released)
    later_release(body)
    with pytest.raises(ReidError, match=harm):
        stored.migrate()
    assert row_counts(stored, released) == before
    with stored.reading() as connection:
        assert MigrationContext.configure(connection).get_current_revision() == "0001"


def test_a_restore_that_would_lose_rows_leaves_nothing(empty, later_release):
    later_release('op.execute("DELETE FROM image_files")')
    with pytest.raises(ReidError, match="of image_files"):
        copying.restore(empty, STORED / "all.backup")
    with empty.reading() as connection:
        assert schema.is_empty(connection)


def test_a_migration_may_delete_the_rows_that_it_declares(stored, later_release):
    later_release('op.execute("DELETE FROM confirmations")', may_shrink=["confirmations"])
    stored.migrate()
    assert row_counts(stored, ["confirmations"]) == {"confirmations": 0}
