"""Copying a database into a backup and out of one, a few rows at a time.

DBOS's tables are left out: they only carry what `jobs` says is to be done. So are the rows of
uploaded videos, which are not kept after their jobs.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import sqlalchemy as sa
from alembic.migration import MigrationContext

from reidserve.errors import ReidError
from reidserve.storage.backups import file, schema
from reidserve.storage.backups.file import Manifest, TableContents
from reidserve.storage.engine.database import Database, own_tables, upgrade
from reidserve.storage.jobs.jobs import UNFINISHED
from reidserve.storage.tables import chunks, jobs, now, video_parts

_IDS_A_SECOND = 10_000
"""More than a service gives out on average. A restore skips so many for each second since its
backup, because the ids that were given out after that are not in it."""

_CLOCK_ERROR_SECONDS = 60
_ROWS_READ, _BINARY_ROWS_READ = 256, 8
_BYTES_WRITTEN = 2**20


def back_up(database: Database, sink: IO[bytes]) -> Manifest:
    """Write the database as it is at one moment, at whatever revision. No writer has to wait."""
    made_at = now()
    with database.reading() as connection, ZipFile(sink, "w") as archive:
        revision = MigrationContext.configure(connection).get_current_revision()
        if revision is None:
            raise ReidError("The database holds nothing to back up. Check REID_DATABASE_URL.")
        autoincrements = own_tables(revision)
        tables = {
            table.name: TableContents(
                columns=table.c.keys(),
                rows=file.write_rows(archive, table.name, _rows(connection, table)),
                last_id=schema.last_id(connection, table) if autoincrements[table.name] else None,
            )
            for table in schema.reflect(connection, revision)
        }
        manifest = Manifest(revision=revision, made_at=made_at, tables=tables)
        file.write_manifest(archive, manifest)
    return manifest


def restore(database: Database, path: Path) -> Manifest:
    """Fill an empty database at the backup's revision and migrate it, in one transaction."""
    with file.checked(path) as (archive, manifest), database.migrating() as connection:
        if not schema.is_empty(connection):
            raise ReidError(
                "The database is not empty, and a restore replaces nothing. Name a new data "
                "folder, or in REID_DATABASE_URL a new database, on which no server has started."
            )
        upgrade(connection, manifest.revision)
        tables = schema.reflect(connection, manifest.revision)
        columns = {name: set(each.columns) for name, each in manifest.tables.items()}
        if columns != {table.name: set(table.c.keys()) for table in tables}:
            raise ReidError(f"{path} has other tables than its revision. Use another backup.")
        for table in tables:
            _fill(connection, table, manifest.tables[table.name].columns, archive)
        seconds = max(0, (now() - manifest.made_at).total_seconds()) + _CLOCK_ERROR_SECONDS
        for table in tables:
            if (last := manifest.tables[table.name].last_id) is not None:
                schema.set_last_id(connection, table, last + round(_IDS_A_SECOND * seconds))
        upgrade(connection)
        # The queue is new, so the first worker hands these out again, and they make new chunks.
        connection.execute(jobs.update().where(UNFINISHED).values(attempt=0))
        connection.execute(chunks.delete())
    return manifest


def _rows(connection: sa.Connection, table: sa.Table) -> Iterator[sa.Row[Any]]:
    if table.name == video_parts.name:
        return
    columns = (each.cast(sa.Text) if isinstance(each.type, sa.JSON) else each for each in table.c)
    binary = any(each.type.python_type is bytes for each in table.c)
    query = sa.select(*columns).order_by(*table.primary_key)
    size = _BINARY_ROWS_READ if binary else _ROWS_READ
    with connection.execute(query.execution_options(yield_per=size)) as rows:
        yield from rows


def _fill(connection: sa.Connection, table: sa.Table, names: list[str], archive: ZipFile) -> None:
    # A JSON column without its type takes its text as it is, and so keeps NULL apart from null.
    types = {each.name: None if isinstance(each.type, sa.JSON) else each.type for each in table.c}
    insert = sa.table(table.name, *(sa.column(name, types[name]) for name in names)).insert()
    batch, held = [], 0
    for row, size in file.read_rows(archive, table.name):
        batch.append(dict(zip(names, row, strict=True)))
        if (held := held + size) >= _BYTES_WRITTEN:
            connection.execute(insert, batch)
            batch, held = [], 0
    if batch:
        connection.execute(insert, batch)
