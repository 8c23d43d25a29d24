"""Moving galleries to another model while the old one serves.

1. Describe the images that have no vector under the new model's reduction.
2. Announce the switch. From then on an upload describes its images under both models.
3. Describe what was uploaded during step 1. However busy the gallery, nothing more can be missing.
4. Wait while the servers build their indexes under the model.
5. Point the galleries at the model and end the job, in one transaction.

Describing is spread over the workers. Each chunk is committed, so a job that is restarted goes on
where it stopped.
"""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from reidserve.cues.extractor import BATCH_SIZE
from reidserve.matching.matcher import SMALL_GALLERY
from reidserve.progress import Progress, within
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.ingest.intake import decode_accepted
from reidserve.service.jobs import jobs
from reidserve.service.jobs.spreading import spread
from reidserve.service.models import handover, warm_up
from reidserve.storage.engine.database import lock
from reidserve.storage.galleries import descriptor_cleanups, descriptors, galleries, images
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.jobs.chunks import Chunk
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.models import switches

_STAGE = "describing the gallery"
_LARGEST_CHUNK = 128
_SHARE_OF_THE_REST = 16
"""Chunks shrink towards the end, so that the workers finish together."""


def start(context: Context, gallery_name: str, model_id: str) -> Job:
    with context.database.writing() as connection:
        [gallery] = lookup.galleries_locked(connection, [gallery_name])
        arguments = {"activate_on": [gallery.id]}
        lock(connection, "models")  # So that the model is not deleted before the job is recorded.
        model = lookup.model(connection, model_id)
        return jobs.submit(
            context, connection, "switch", arguments["activate_on"], arguments, model.id
        )


def switch_galleries(context: Context, job: Job, progress: Progress) -> None:
    """Put the job's galleries on the job's model, and so end the job."""
    assert job.model_id is not None, "set at submission, or by the training step"
    kept = {each["gallery_id"] for each in job.activations if not each["switches"]}
    gallery_ids = [each for each in job.arguments["activate_on"] if each not in kept]
    if gallery_ids:
        _describe_missing(context, job, gallery_ids, within(progress, 0, 0.95))
        warm_up.load_model(context, job.model_id)
        with context.database.writing() as connection:
            announced = _revised(connection, gallery_ids)
            jobs.advance(connection, job)
            for gallery in announced:
                switches.announce(connection, gallery, job.id, job.model_id)
        _describe_missing(context, job, gallery_ids, within(progress, 0.95, 0.97))
        # A search of a small gallery reads every vector in any case.
        if any(gallery.image_count > SMALL_GALLERY for gallery in announced):
            handover.await_servers(context, job, within(progress, 0.97, 1))
    with context.database.writing() as connection:
        switching = jobs.not_overruled(connection, job, _revised(connection, gallery_ids))
        jobs.succeed(connection, job)
        for gallery in switching:
            galleries.set_model(connection, gallery, job.model_id)


def describe_stored(context: Context, chunk: Chunk) -> bytes:
    """Give those of some images that are still there a vector under a model."""
    matcher = context.matcher(chunk.arguments["model"])
    with context.database.reading() as connection:
        files = images.contents(connection, chunk.arguments["images"])
    if files:
        vectors = matcher.describe(map(decode_accepted, files.values()), context.extractor)
        with context.database.writing() as connection:
            locked = galleries.lock(connection, chunk.arguments["galleries"])
            descriptor_cleanups.request(connection, [each.id for each in locked])
            descriptors.add_missing(connection, matcher.reduction_id, list(files), vectors)
    return b""


def _revised(connection: sa.Connection, gallery_ids: Sequence[int]) -> list[Gallery]:
    """The galleries, without any that have been deleted and so have nothing to switch."""
    revised = (galleries.revise(connection, gallery_id) for gallery_id in sorted(gallery_ids))
    return list(filter(None, revised))


def _describe_missing(
    context: Context, job: Job, gallery_ids: Sequence[int], progress: Progress
) -> None:
    reduction_id = context.matcher(str(job.model_id)).reduction_id
    with context.database.reading() as connection:
        missing = descriptors.undescribed(connection, gallery_ids, reduction_id)
    shared = {"model": job.model_id, "galleries": gallery_ids}
    parts = (
        (end, 0, Chunk("describe stored", shared | {"images": missing[start:end]}))
        for start, end in _spans(len(missing))
    )
    done = 0.0

    def report() -> None:
        progress(_STAGE, done)

    for end, _ in spread(context, job, parts, report):
        done = end / len(missing)
        report()


def _spans(count: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < count:
        size = min(_LARGEST_CHUNK, (count - start) // _SHARE_OF_THE_REST)
        end = min(count, start + BATCH_SIZE * max(2, size // BATCH_SIZE))
        yield start, end
        start = end
