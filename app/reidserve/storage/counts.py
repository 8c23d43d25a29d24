"""How much the database holds, for monitoring."""

from typing import get_args

import sqlalchemy as sa

from reidserve.records.jobs import JobState
from reidserve.storage import scope
from reidserve.storage.tables import galleries, jobs


def images_by_gallery(connection: sa.Connection, within: scope.GalleryScope) -> dict[str, int]:
    query = sa.select(galleries.c.name, galleries.c.image_count).where(scope.gallery(within))
    return {row[0]: row[1] for row in connection.execute(query)}


def jobs_by_state(connection: sa.Connection, within: scope.GalleryScope) -> dict[str, int]:
    query = sa.select(jobs.c.state, sa.func.count()).where(scope.job(within)).group_by(jobs.c.state)
    counts = {row[0]: row[1] for row in connection.execute(query)}
    return dict.fromkeys(get_args(JobState), 0) | counts


def ping(connection: sa.Connection) -> None:
    """Read one row, which raises if the database does not answer."""
    connection.execute(sa.select(galleries.c.id).limit(1))
