"""The database queries behind the metrics and the readiness check."""

from dataclasses import dataclass

from reidserve.service.context import Context
from reidserve.storage import counts
from reidserve.storage.scope import GalleryScope


@dataclass(frozen=True)
class Holdings:
    """How many images and jobs the database holds."""

    images_by_gallery: dict[str, int]
    jobs_by_state: dict[str, int]


def holdings(context: Context, within: GalleryScope) -> Holdings:
    with context.database.reading() as connection:
        return Holdings(
            counts.images_by_gallery(connection, within), counts.jobs_by_state(connection, within)
        )


def check_database(context: Context) -> None:
    with context.database.reading() as connection:
        counts.ping(connection)
