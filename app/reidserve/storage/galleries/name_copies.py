"""Removing names from import summaries, reports and jobs, which no foreign key cascades to."""

from dataclasses import asdict

import sqlalchemy as sa

from reidserve.datasets.records import Skipped
from reidserve.storage.tables import import_summaries, job_galleries, jobs, reports

_UNLISTED = Skipped("*", "no longer listed, since images have been deleted from the gallery")


def forget_skipped_files(connection: sa.Connection, gallery_id: int) -> None:
    """Empty all lists of skipped files, since a path can name a person in any spelling."""
    listing = import_summaries.select().filter_by(gallery_id=gallery_id, lists_files=True)
    for row in connection.execute(listing).all():
        skipped = [asdict(_UNLISTED)] if row.summary["skipped"] else []
        summary = row.summary | {"skipped": skipped, "names": [], "notes": []}
        update = import_summaries.update().filter_by(job_id=row.job_id)
        connection.execute(update.values(summary=summary, lists_files=False))


def forget_gallery(connection: sa.Connection, gallery_id: int) -> None:
    """Remove the gallery's evaluation reports, and what trainings decided for it."""
    about = sa.select(job_galleries.c.job_id).filter_by(gallery_id=gallery_id)
    connection.execute(reports.delete().where(reports.c.job_id.in_(about)))
    trainings = jobs.select().where(jobs.c.id.in_(about), jobs.c.kind == "train")
    locked = trainings.order_by(jobs.c.id).with_for_update(key_share=True)
    for job in connection.execute(locked).all():
        others = [each for each in job.activations if each["gallery_id"] != gallery_id]
        connection.execute(jobs.update().filter_by(id=job.id).values(activations=others))
