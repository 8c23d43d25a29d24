"""Backing up and restoring the database that the settings name. Neither needs a server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

import sqlalchemy as sa
from alembic.util import CommandError

from reidserve.errors import ReidError
from reidserve.settings import Settings
from reidserve.storage.backups import copying
from reidserve.storage.backups.file import Manifest
from reidserve.storage.engine import data_folder
from reidserve.storage.engine.database import Database

_LEASE_SECONDS = 3600
"""How long the transaction may be idle. A restore blocks nobody, and may wait for a slow disk."""


def back_up(settings: Settings, sink: IO[bytes]) -> Manifest:
    with _opened(settings, "No backup was made") as database:
        if database.is_sqlite and not Path(path := database.url.database or "").is_file():
            raise ReidError(
                f"There is no database at {path}. Check the data folder and REID_DATABASE_URL."
            )
        return copying.back_up(database, sink)


def restore(settings: Settings, path: Path) -> Manifest:
    with _opened(settings, "Nothing was restored") as database:
        if database.is_sqlite:
            data_folder.make_private(settings.data_dir)
        return copying.restore(database, path)


@contextmanager
def _opened(settings: Settings, outcome: str) -> Iterator[Database]:
    try:
        with closing(Database(settings.resolved_database_url, _LEASE_SECONDS)) as database:
            yield database
    except CommandError as error:
        raise ReidError(
            f"{outcome}: the data is from a later release ({error}). Use that release."
        ) from error
    except (sa.exc.ArgumentError, sa.exc.DBAPIError) as error:
        raise ReidError(
            f"{outcome}: {str(error).splitlines()[0]}. Check the data folder, REID_DATABASE_URL "
            "and the room on the database's disk."
        ) from error
