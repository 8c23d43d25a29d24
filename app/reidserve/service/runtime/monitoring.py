"""The database queries behind the metrics and the readiness check."""

from reidserve.service.context import Context
from reidserve.storage import counts
from reidserve.storage.scope import GalleryScope


def holdings(context: Context, within: GalleryScope) -> tuple[dict[str, int], dict[str, int]]:
    """The number of images in each gallery, and of jobs in each state."""
    with context.database.reading() as connection:
        images = counts.images_by_gallery(connection, within)
        return images, counts.jobs_by_state(connection, within)


def check_database(context: Context) -> None:
    with context.database.reading() as connection:
        counts.ping(connection)
