"""How much the database holds, for monitoring."""

from typing import get_args

import sqlalchemy as sa

from reidserve.storage import scope
from reidserve.storage.jobs.jobs import State
from reidserve.storage.tables import galleries, jobs


def images_by_gallery(connection: sa.Connection, within: scope.GalleryScope) -> dict[str, int]:
    query = sa.select(galleries.c.name, galleries.c.image_count).where(scope.gallery(within))
    return {row[0]: row[1] for row in connection.execute(query)}


def jobs_by_state(connection: sa.Connection, within: scope.GalleryScope) -> dict[str, int]:
    query = sa.select(jobs.c.state, sa.func.count()).where(scope.job(within)).group_by(jobs.c.state)
    return dict.fromkeys(get_args(State), 0) | {row[0]: row[1] for row in connection.execute(query)}


def touch(connection: sa.Connection) -> None:
    connection.execute(sa.select(galleries.c.id).limit(1))
