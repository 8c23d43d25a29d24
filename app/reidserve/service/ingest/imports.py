"""Importing an archive as a job.

The job reads the archive, has the workers describe its batches, and stores them in the archive's
order. Each is committed under its images' upload keys, so a second import of the same files
describes and stores only what is missing. A job that is restarted stores nothing a second time, not
even an image that has been deleted since.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from io import BytesIO
from itertools import groupby
from typing import IO, Any

import numpy as np
import sqlalchemy as sa

from reidserve.datasets.importing.batches import Loaded, Summary, Tally, list_import, load_batches
from reidserve.datasets.importing.frames import cut_into_people
from reidserve.datasets.importing.options import DEFAULT_OPTIONS, ImportOptions
from reidserve.datasets.records import Record
from reidserve.errors import BadImageError
from reidserve.progress import Progress
from reidserve.records.detection import FramePeople
from reidserve.service import limits, lookup
from reidserve.service.context import Context
from reidserve.service.errors import ConflictError, NotFoundError, TooLargeError
from reidserve.service.galleries import galleries
from reidserve.service.ingest import relabelling, uploads
from reidserve.service.ingest.detection import find_people
from reidserve.service.ingest.intake import Intake, decode_accepted
from reidserve.service.jobs import jobs
from reidserve.service.jobs.spreading import spread
from reidserve.service.limits import IncomingFile
from reidserve.storage.galleries import galleries as stored_galleries
from reidserve.storage.galleries import images
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.jobs import imports
from reidserve.storage.jobs.arguments import DescribeFiles, ImportArguments
from reidserve.storage.jobs.jobs import Job


@dataclass(frozen=True)
class _Batch:
    """Some of the archive's records and their images, which one transaction stores."""

    records: list[Record]
    new: list[uploads.Accepted]
    end: int
    """How many of the archive's records are dealt with once it is stored."""
    gallery: Gallery
    fresh: list[int]
    """The positions of the images that are sent to be described, under the gallery's model."""


def start(
    context: Context,
    gallery_name: str,
    archive: IO[bytes],
    options: ImportOptions = DEFAULT_OPTIONS,
) -> Job:
    """Submit an import. An unsafe archive or unreadable labels are refused before it is stored."""
    galleries.get(context, gallery_name)
    with limits.open_bounded_archive(context.settings, archive, options.encoding) as files:
        count = len(list_import(files, options).records)
    with context.database.writing() as connection:
        [gallery] = lookup.galleries_locked(connection, [gallery_name])
        arguments = ImportArguments(gallery=gallery.id, image_count=count, **options.model_dump())
        job = jobs.submit(context, connection, arguments, [gallery.id])
        imports.add_archive(connection, job.id, gallery.id, archive)
    return job


def dry_run(
    context: Context, gallery_name: str, archive: IO[bytes], options: ImportOptions
) -> Summary:
    """What an import would do if every image could be decoded. Nothing is stored."""
    settings, gallery = context.settings, galleries.get(context, gallery_name)
    with limits.open_bounded_archive(settings, archive, options.encoding) as files:
        tally = Tally(list_import(files, options), options.relabel)
        batches = load_batches(files, tally, settings.max_image_bytes)
        if options.detect:
            batches = _cut_into_people(context, gallery_name, batches, tally)
        for batch in batches:
            given = [each.record.labels for each in batch]
            with context.database.reading() as connection:
                stored = images.by_keys(connection, gallery.id, [each.key for each in batch])
                other = relabelling.differing(connection, gallery, given, tally.listing.fields)
            for each in batch:
                tally.store(each.record, each.key in stored, other.get(each.key))
    return tally.summary()


def import_archive(context: Context, job: Job[ImportArguments], progress: Progress) -> None:
    """Store the archive's images and the summary, and so end the job."""
    settings, options = context.settings, job.arguments
    with tempfile.TemporaryFile(dir=settings.data_dir) as archive:
        with context.database.reading() as connection:
            gallery = _gallery(connection, job)
            imports.copy_archive(connection, job.id, archive)
        with limits.open_bounded_archive(settings, archive, options.encoding) as files:
            tally = Tally(list_import(files, options), options.relabel)

            def report() -> None:
                progress("importing", tally.done)

            loaded = load_batches(files, tally, settings.max_image_bytes)
            if options.detect:
                loaded = _cut_into_people(context, gallery.name, loaded, tally, job)
            parts = _batches(context, job, loaded, tally, report)
            for batch, vectors in spread(context, job, parts, report):
                _store(context, job, batch, vectors, tally)
                report()
    with context.database.writing() as connection:
        stored_galleries.lock(connection, [job.arguments.gallery])
        jobs.succeed(connection, job)
        imports.add_summary(connection, job.id, job.arguments.gallery, asdict(tally.summary()))


def describe_files(context: Context, chunk: DescribeFiles) -> bytes:
    """The vectors of a chunk's files, as little-endian float16 of shape (files, dimension)."""
    content = BytesIO(chunk.content)
    crops = (decode_accepted(content.read(size)) for size in chunk.sizes)
    vectors = context.matcher(chunk.model).describe(crops, context.extractor)
    return vectors.astype("<f2").tobytes()


def summary(context: Context, gallery_name: str, job_id: str) -> dict[str, Any]:
    with context.database.reading() as connection:
        gallery, job = lookup.gallery(connection, gallery_name), lookup.job(connection, job_id)
        if not isinstance(job.arguments, ImportArguments) or job.arguments.gallery != gallery.id:
            raise NotFoundError(f"Job {job_id} is no import into {gallery.name!r}. Check the id.")
        if found := imports.summary(connection, job.id):
            return found
    raise ConflictError(
        f"The import's state is {job.state!r}, and it has a summary once it has succeeded. "
        f"Job {job_id} shows its progress or its error."
    )


def _gallery(connection: sa.Connection, job: Job[ImportArguments]) -> Gallery:
    if gallery := stored_galleries.by_id(connection, job.arguments.gallery):
        return gallery
    raise jobs.JobEndedError  # Deleting a gallery ends its imports.


def _cut_into_people(
    context: Context,
    gallery_name: str,
    batches: Iterable[list[Loaded]],
    tally: Tally,
    job: Job[ImportArguments] | None = None,
) -> Iterator[list[Loaded]]:
    """The batches with each frame replaced by its people. A dry run has no `job`."""

    def count_stored(people: list[Loaded]) -> None:
        relabel = tally.relabel and job is not None and people[0].place >= job.resume_at
        given, fields = [each.record.labels for each in people], tally.listing.fields
        other = relabelling.compare(context, gallery_name, given, fields, relabel)
        for each in people:
            tally.store(each.record, True, other.get(each.key))

    def find(frames: list[Loaded]) -> list[FramePeople]:
        return find_people(context, [(each.record.filename, each.content) for each in frames])

    stored_keys = partial(uploads.stored_ids, context, gallery_name)
    return cut_into_people(batches, tally, stored_keys, count_stored, find if job else None)


def _batches(
    context: Context,
    job: Job[ImportArguments],
    loaded: Iterable[list[Loaded]],
    tally: Tally,
    report: Callable[[], None],
) -> Iterator[tuple[_Batch, int, DescribeFiles | None]]:
    """The batches that are still to be stored. What an earlier attempt stored is only counted."""
    for some in loaded:
        if not some:  # Its frames showed nobody new.
            report()
        for was_stored, group in groupby(some, lambda each: each.place < job.resume_at):
            run = list(group)
            records, new = _accepted(context, run, tally)
            with context.database.reading() as connection:
                gallery = _gallery(connection, job)
                fresh = uploads.unstored(connection, gallery, new)
                if was_stored:  # Those that are missing have been deleted since, and stay so.
                    kept = [at for at in range(len(new)) if at not in fresh]
                    present = [new[at] for at in kept]
                    receipts = uploads.receipts_for(connection, gallery, present, {})
                    stored = uploads.Stored(connection, gallery, receipts)
                    _count(tally, [records[at] for at in kept], stored, resumed=True)
            if was_stored or not records:
                report()
                continue
            files = [new[at].content for at in fresh]
            chunk = DescribeFiles(
                model=gallery.model_id, sizes=list(map(len, files)), content=b"".join(files)
            )
            batch = _Batch(records, new, run[-1].place + 1, gallery, fresh)
            yield batch, sum(len(each.content) for each in new), chunk if files else None


def _accepted(
    context: Context, batch: Iterable[Loaded], tally: Tally
) -> tuple[list[Record], list[uploads.Accepted]]:
    """The records whose files are usable, and their images. The tally notes the others."""
    intake = Intake(context.settings)
    records, new = [], []
    streams: dict[str, BytesIO] = {}  # The boxes of one stream share one decoding of their frame.
    for each in batch:
        stream = streams.setdefault(each.record.path, BytesIO(each.content))
        file = IncomingFile(each.record.filename, stream, each.record.box)
        try:
            image = uploads.accept(context, intake, file, each.record.labels)
        except (BadImageError, TooLargeError) as error:
            tally.skip(each.record, str(error))
        else:
            records.append(each.record)
            new.append(replace(image, crop=replace(image.crop, kept=None)))
    return records, new


def _store(
    context: Context, job: Job[ImportArguments], batch: _Batch, vectors: bytes, tally: Tally
) -> None:
    matcher = context.matcher(batch.gallery.model_id)
    rows = np.frombuffer(vectors, "<f2").reshape(len(batch.fresh), matcher.dimension)
    ready = {(matcher.reduction_id, at): row for at, row in zip(batch.fresh, rows, strict=True)}

    def finish(stored: uploads.Stored) -> None:
        _count(tally, batch.records, stored)
        # If the name is another gallery's by now, the job has ended, and this undoes the batch.
        jobs.advance(stored.connection, job, resume_at=batch.end)

    uploads.store(context, batch.gallery.name, batch.new, finish, uploads.Vectors(ready))


def _count(
    tally: Tally, records: list[Record], stored: uploads.Stored, resumed: bool = False
) -> None:
    """Add a batch to the tally, and relabel the images that were there if the import asks for it.

    A `resumed` batch was stored by an earlier attempt, and is not relabelled a second time.
    """
    outcomes = list(zip(records, stored.receipts, strict=True))
    given = [record.labels for record, receipt in outcomes if receipt.existing]
    fields = () if resumed and tally.relabel else tally.listing.fields
    other = relabelling.differing(stored.connection, stored.gallery, given, fields, tally.relabel)
    for record, receipt in outcomes:
        tally.count(record, receipt, other.get(str(record.labels.upload_key)))
