"""Importing an archive as a job.

Each batch is committed under its images' upload keys, so a job that is restarted, or a second
import of the same files, describes and stores only what is missing.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from io import BytesIO
from typing import IO, Any

import sqlalchemy as sa

from reidserve.datasets.importing import LabelSource, Loaded, Tally, list_import, load_batches
from reidserve.errors import BadImageError
from reidserve.progress import Progress
from reidserve.service import galleries, jobs, limits, lookup, uploads
from reidserve.service.context import Context
from reidserve.service.errors import ConflictError, NotFoundError, TooLargeError
from reidserve.service.intake import Intake
from reidserve.service.limits import IncomingFile
from reidserve.storage import galleries as stored_galleries
from reidserve.storage import imports
from reidserve.storage.jobs import Job


def start(
    context: Context,
    gallery_name: str,
    archive: IO[bytes],
    labels: LabelSource = "auto",
    time_format: str | None = None,
) -> Job:
    """An unsafe archive, or labels that cannot be read, are refused here, before any is stored."""
    galleries.get(context, gallery_name)
    with limits.open_bounded_archive(context.settings, archive) as files:
        list_import(files, labels, time_format)
    with context.database.writing() as connection:
        gallery = lookup.gallery(connection, gallery_name)
        arguments = {"gallery": gallery.id, "labels": labels, "time_format": time_format}
        job = jobs.submit(context, connection, "import", [gallery.id], arguments)
        imports.add_archive(connection, job.id, gallery.id, archive)
    return job


def import_archive(context: Context, job: Job, progress: Progress) -> None:
    """Store the archive's images and the summary, and so end the job."""
    settings, arguments = context.settings, job.arguments
    with tempfile.TemporaryFile(dir=settings.data_dir) as archive:
        with context.database.reading() as connection:
            gallery_name = _gallery_name(connection, job)
            imports.copy_archive(connection, job.id, archive)
        with limits.open_bounded_archive(settings, archive) as files:
            tally = Tally(list_import(files, arguments["labels"], arguments["time_format"]))
            for batch in load_batches(files, tally, settings.max_image_bytes):
                _store(context, job, gallery_name, batch, tally)
                progress("importing", tally.done)
    with context.database.writing() as connection:
        _gallery_name(connection, job)
        jobs.succeed(connection, job.id)
        imports.add_summary(connection, job.id, arguments["gallery"], asdict(tally.summary()))


def summary(context: Context, gallery_name: str, job_id: str) -> dict[str, Any]:
    with context.database.reading() as connection:
        gallery, job = lookup.gallery(connection, gallery_name), lookup.job(connection, job_id)
        if job.kind != "import" or job.arguments["gallery"] != gallery.id:
            raise NotFoundError(f"Job {job_id} is no import into {gallery.name!r}. Check the id.")
        if found := imports.summary(connection, job.id):
            return found
    raise ConflictError(
        f"The import's state is {job.state!r}, and it has a summary once it has succeeded. "
        f"Job {job_id} shows its progress or its error."
    )


def _gallery_name(connection: sa.Connection, job: Job) -> str:
    if gallery := stored_galleries.by_id(connection, job.arguments["gallery"]):
        return gallery.name
    raise jobs.JobEndedError  # Deleting a gallery ends its imports.


def _store(
    context: Context, job: Job, gallery_name: str, batch: Sequence[Loaded], tally: Tally
) -> None:
    intake = Intake(context.settings)
    records, new = [], []
    for each in batch:
        file = IncomingFile(each.record.filename, BytesIO(each.content))
        try:
            new.append(uploads.accept(context, intake, file, each.record.labels))
        except (BadImageError, TooLargeError) as error:
            tally.skip(each.record, str(error))
        else:
            records.append(each.record)
    with uploads.storing(context, gallery_name, new) as stored:
        # Either check undoes the batch: the name may be another gallery's by now.
        _gallery_name(stored.connection, job)
        jobs.advance(stored.connection, job.id)
    for record, receipt in zip(records, stored.receipts, strict=True):
        if receipt.error:
            tally.skip(record, receipt.error)
        else:
            tally.store(record, bool(receipt.existing))
