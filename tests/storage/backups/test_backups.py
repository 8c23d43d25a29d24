"""From the database under test to each kind. Every table of the schema gets rows."""

import shutil
import stat
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime, timedelta
from random import Random
from uuid import uuid4

import pytest
import sqlalchemy as sa

from reidserve.cli.main import main
from reidserve.errors import ReidError
from reidserve.resources import MIGRATIONS
from reidserve.storage.backups import copying, file, schema
from reidserve.storage.engine import database as databases
from reidserve.storage.engine.database import Database
from reidserve.storage.galleries import galleries
from reidserve.storage.tables import checkpoints, chunks, images, metadata, now, video_parts

_SAMPLES = {
    sa.JSON: {"é\n": [1.5, None, 2**60, "\x00"]},
    sa.Boolean: True,
    sa.BigInteger: 2**40,
    sa.Integer: 7,
    sa.Float: 0.1,
    sa.String: 'Zoë\n"\\',
    sa.LargeBinary: bytes(range(256)),
    sa.DateTime: datetime(2026, 1, 2, 3, 4, 5, 678901, UTC),
}
_NEXT_REVISION = """
from alembic import op
revision, down_revision = "later", "{}"
def upgrade():
    op.alter_column("images", "filename", new_column_name="title")
    op.rename_table("reports", "findings")
"""


def add_row(connection, table, full=True, **given):
    """One that refers to the first rows of other tables, and has nulls unless it is `full`."""

    def sample(column):
        for key in column.foreign_keys:
            return connection.scalar(sa.select(sa.func.min(key.column)))
        kind = getattr(column.type, "impl_instance", column.type)
        return next(value for family, value in _SAMPLES.items() if isinstance(kind, family))

    columns = (c for c in table.c if c is not table.autoincrement_column)
    row = {each.name: sample(each) for each in columns if full or not each.nullable}
    return connection.execute(table.insert().values(row | given)).inserted_primary_key[0]


def everything(database):
    with database.reading() as connection:
        return {
            table.name: connection.execute(
                sa.select(table, *(each.is_(None) for each in table.c)).order_by(*table.primary_key)
            ).all()
            for table in metadata.sorted_tables
            if table not in (chunks, video_parts)
        }


def is_empty(database):
    with database.reading() as connection:
        return schema.is_empty(connection)


@pytest.fixture
def source(database):
    with database.writing() as connection:
        for table in metadata.sorted_tables:
            add_row(connection, table)
        add_row(connection, images, full=False, upload_key="bare")
    return database


@pytest.fixture
def back_up(source, tmp_path):
    def write():
        with (tmp_path / "reid.backup").open("wb") as sink:
            copying.back_up(source, sink)
        return tmp_path / "reid.backup"

    return write


@pytest.fixture(params=["sqlite", "postgresql"])
def target(request, tmp_path):
    url = f"sqlite:///{tmp_path / 'restored.db'}"
    if request.param == "postgresql":
        url = request.getfixturevalue("cluster").new_database()
    with closing(Database(url)) as opened:
        yield opened


@pytest.fixture
def later_release(monkeypatch, tmp_path):
    def install(revision):
        folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
        (folder / "versions" / "later.py").write_text(_NEXT_REVISION.format(revision))
        monkeypatch.setattr(databases, "MIGRATIONS", folder)

    return install


def test_every_table_comes_back_as_it_was(source, back_up, target):
    copying.restore(target, back_up())
    assert everything(target) == everything(source)


def test_writes_go_on_during_a_backup_and_none_enters_it(source, back_up, target, monkeypatch):
    before, write_rows = everything(source), file.write_rows

    def write_beside(*arguments):
        with source.writing() as connection:
            add_row(connection, images, upload_key=uuid4().hex)
            connection.execute(checkpoints.delete())
        return write_rows(*arguments)

    monkeypatch.setattr(file, "write_rows", write_beside)
    copying.restore(target, back_up())
    assert everything(target) == before != everything(source)


def test_no_id_is_given_again_not_even_one_from_after_the_backup(
    source, back_up, target, monkeypatch
):
    def skip_and_add(database, ids=0):
        with database.writing() as connection:
            if ids:
                schema.set_last_id(connection, images, schema.last_id(connection, images) + ids)
            image_id = add_row(connection, images, upload_key="passing")
            connection.execute(images.delete().filter_by(id=image_id))
        return image_id

    skip_and_add(source, 2**40)
    path = back_up()
    latest = skip_and_add(source, 100_000_000)
    monkeypatch.setattr(copying, "now", lambda: now() + timedelta(days=1))
    copying.restore(target, path)
    assert skip_and_add(target) > latest


def test_a_database_with_any_table_is_left_alone(back_up, target):
    with target.writing() as connection:
        connection.execute(sa.text("CREATE TABLE other (number int)"))
    with pytest.raises(ReidError, match="not empty"):
        copying.restore(target, back_up())
    assert sa.inspect(target.engine).get_table_names() == ["other"]


def test_a_cut_or_a_changed_bit_is_refused_or_harmless(source, back_up, tmp_path):
    path, chance, refused = back_up(), Random(0), 0
    whole = path.read_bytes()
    for number in range(60):
        content, place = bytearray(whole), chance.randrange(len(whole))
        content[place] ^= 1 << chance.randrange(8)
        path.write_bytes(whole[:place] if number % 2 else content)
        with closing(Database(f"sqlite:///{tmp_path / str(number)}")) as target:
            try:
                copying.restore(target, path)
            except ReidError:
                refused += 1
                assert is_empty(target)
            else:  # A zip has fields that nothing reads.
                assert not number % 2
                assert everything(target) == everything(source)
    assert refused > 45


def test_a_restore_that_fails_at_its_end_leaves_nothing(source, back_up, target, monkeypatch):
    path = back_up()
    with monkeypatch.context() as patch:
        patch.setattr(copying, "UNFINISHED", sa.text("no_such_column"))
        with pytest.raises(sa.exc.DBAPIError):
            copying.restore(target, path)
    assert is_empty(target)
    copying.restore(target, path)
    assert everything(target) == everything(source)


def test_a_later_release_backs_up_and_restores_an_earlier_schema(back_up, target, later_release):
    with file.checked(back_up()) as (_, manifest):
        later_release(manifest.revision)
    copying.restore(target, back_up())
    with target.reading() as connection:
        assert connection.scalar(sa.text("SELECT min(title) FROM images")) == _SAMPLES[sa.String]
        assert connection.scalar(sa.text("SELECT count(*) FROM findings")) == 1


def test_memory_does_not_grow_with_the_database(source, back_up, target):
    size, count = 2**18, 160
    with source.writing() as connection:
        for _ in range(count):
            add_row(connection, chunks, content=bytes(size))
    tracemalloc.start()
    try:
        path = back_up()
        copying.restore(target, path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert path.stat().st_size > size * count > 3 * peak


def reid(*arguments):
    main([str(each) for each in arguments])


@pytest.fixture
def written(source, tmp_path, monkeypatch):
    """Makes a backup with the command, after which the settings name no database."""

    def write():
        monkeypatch.setenv("REID_DATABASE_URL", source.url.render_as_string())
        reid("backup", tmp_path / "reid.backup", "--overwrite")
        monkeypatch.delenv("REID_DATABASE_URL")
        return tmp_path / "reid.backup"

    return write


def test_the_commands_keep_their_files_private(written, tmp_path, capsys):
    path, folder = written(), tmp_path / "new"
    reid("restore", path, "--data-dir", folder)
    assert capsys.readouterr().out.count("2 images in 1 gallery") == 2
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, folder)] == [0o600, 0o700]
    with closing(Database(f"sqlite:///{folder / 'reid.db'}")) as new, new.reading() as connection:
        assert len(galleries.every(connection)) == 1


def test_a_failed_backup_keeps_the_last_one_and_makes_no_database(written, tmp_path):
    path, folder = written(), tmp_path / "mistyped"
    folder.mkdir()
    before = path.read_bytes()
    with pytest.raises(SystemExit, match="no database at"):
        reid("backup", path, "--overwrite", "--data-dir", folder)
    assert (path.read_bytes(), list(folder.iterdir())) == (before, [])


def test_a_backup_from_a_later_release_is_refused(
    source, written, later_release, tmp_path, monkeypatch
):
    with file.checked(written()) as (_, manifest):
        later_release(manifest.revision)
    source.migrate()
    path = written()
    monkeypatch.setattr(databases, "MIGRATIONS", MIGRATIONS)
    with pytest.raises(SystemExit, match=r"Nothing was restored.*later release"):
        reid("restore", path, "--data-dir", tmp_path / "new")
