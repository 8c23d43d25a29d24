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
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.jobs.arguments import DescribeStored, SwitchArguments, TrainArguments
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.models import switches

_STAGE = "describing the gallery"
_LARGEST_CHUNK = 128
_CHUNK_DIVISOR = 16
"""A chunk takes the remaining images divided by this, so that the workers finish together."""


def start(context: Context, gallery_name: str, model_id: str) -> Job:
    with context.database.writing() as connection:
        [gallery] = lookup.galleries_locked(connection, [gallery_name])
        arguments = SwitchArguments(activate_on=[gallery.id])
        lock(connection, "models")  # So that the model is not deleted before the job is recorded.
        model = lookup.model(connection, model_id)
        return jobs.submit(context, connection, arguments, [gallery.id], model.id)


def switch_galleries(
    context: Context, job: Job[SwitchArguments | TrainArguments], progress: Progress
) -> None:
    """Put the job's galleries on the job's model, and so end the job."""
    assert job.model_id is not None, "set at submission, or by the training step"
    kept = {each["gallery_id"] for each in job.activations if not each["switches"]}
    gallery_ids = [each for each in job.arguments.activate_on if each not in kept]
    if gallery_ids:
        _describe_missing(context, job, gallery_ids, within(progress, 0, 0.95))
        warm_up.load_model(context, job.model_id)
        with context.database.writing() as connection:
            announced = _lock_for_change(connection, gallery_ids)
            jobs.advance(connection, job)
            for gallery in announced:
                switches.announce(connection, gallery, job.id, job.model_id)
        _describe_missing(context, job, gallery_ids, within(progress, 0.95, 0.97))
        # A search of a small gallery reads every vector in any case.
        if any(gallery.image_count > SMALL_GALLERY for gallery in announced):
            handover.await_servers(context, job, within(progress, 0.97, 1))
    with context.database.writing() as connection:
        switching = _not_overruled(connection, job, _lock_for_change(connection, gallery_ids))
        jobs.succeed(connection, job)
        for gallery in switching:
            galleries.set_model(connection, gallery, job.model_id)


def describe_stored(context: Context, chunk: DescribeStored) -> bytes:
    """Store the vectors of a chunk's images, except those that have been deleted."""
    matcher = context.matcher(chunk.model)
    with context.database.reading() as connection:
        files = images.contents(connection, chunk.images)
    if files:
        vectors = matcher.describe(map(decode_accepted, files.values()), context.extractor)
        with context.database.writing() as connection:
            locked = galleries.lock(connection, chunk.galleries)
            descriptor_cleanups.request(connection, [each.id for each in locked])
            descriptors.add_missing(connection, matcher.reduction_id, list(files), vectors)
    return b""


def _lock_for_change(connection: sa.Connection, gallery_ids: Sequence[int]) -> list[Gallery]:
    """Lock the galleries and raise their revisions. Deleted galleries are left out."""
    revised = (galleries.revise(connection, gallery_id) for gallery_id in sorted(gallery_ids))
    return list(filter(None, revised))


def _not_overruled(connection: sa.Connection, job: Job, locked: list[Gallery]) -> list[Gallery]:
    """Leave out the galleries that a later job switched while this job was training.

    The later choice stands, as if the jobs had run in order. The training's record says so.
    """
    if not isinstance(job.arguments, TrainArguments):
        return locked
    remaining, activations = [], job.activations
    for gallery in locked:
        done = stored_jobs.about(connection, gallery.id, SwitchArguments, "succeeded")
        if not done or done[-1].id < job.id:
            remaining.append(gallery)
            continue
        reason = (
            f"Job {done[-1].id} switched the gallery to {gallery.model_id} after this training was "
            "submitted, and that choice stands. Switch to the new model yourself if you want it."
        )
        stays = {"switches": False, "reason": reason}
        activations = [a | stays if a["gallery_id"] == gallery.id else a for a in activations]
        jobs.advance(connection, job, activations=activations)
    return remaining


def _describe_missing(
    context: Context, job: Job, gallery_ids: list[int], progress: Progress
) -> None:
    """Have the workers describe the images that have no vector under the job's model."""
    model_id = str(job.model_id)
    reduction_id = context.matcher(model_id).reduction_id
    with context.database.reading() as connection:
        missing = descriptors.undescribed(connection, gallery_ids, reduction_id)
    parts = (
        (end, 0, DescribeStored(model=model_id, galleries=gallery_ids, images=missing[start:end]))
        for start, end in _spans(len(missing))
    )
    done = 0.0

    def report() -> None:
        progress(_STAGE, done)

    for end, _ in spread(context, job, parts, report):
        done = end / len(missing)
        report()


def _spans(count: int) -> Iterator[tuple[int, int]]:
    """Split `count` images into chunks of whole batches, as (start, end) positions."""
    start = 0
    while start < count:
        size = min(_LARGEST_CHUNK, (count - start) // _CHUNK_DIVISOR)
        end = min(count, start + BATCH_SIZE * max(2, size // BATCH_SIZE))
        yield start, end
        start = end
