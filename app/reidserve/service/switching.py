"""Moving galleries to another model while the old one serves.

1. Describe the images that have no vector under the new model's reduction.
2. Announce the switch. From then on an upload describes its images under both models.
3. Describe what was uploaded during step 1. However busy the gallery, nothing more can be missing.
4. Wait while the servers build their indexes under the model.
5. Point the galleries at the model and end the job, in one transaction.

Each batch is committed, so a job that is restarted goes on where it stopped.
"""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from reidserve.matching.matcher import SMALL_GALLERY, Matcher
from reidserve.progress import Progress, within
from reidserve.service import handover, jobs, lookup, search
from reidserve.service.context import Context
from reidserve.service.intake import decode_accepted
from reidserve.storage import descriptors, galleries, images, switches
from reidserve.storage.galleries import Gallery
from reidserve.storage.jobs import Job

_STAGE = "describing the gallery"
_BATCH = 64


def start(context: Context, gallery_name: str, model_id: str) -> Job:
    with context.database.writing() as connection:
        arguments = {"activate_on": [lookup.gallery(connection, gallery_name).id]}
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
        search.rehearse(context, job.model_id)
        matcher = context.matcher(job.model_id)
        _describe_missing(context, matcher, gallery_ids, within(progress, 0, 0.95))
        with context.database.writing() as connection:
            jobs.advance(connection, job.id)
            announced = list(_locked(connection, gallery_ids))
            for gallery in announced:
                switches.announce(connection, gallery, job.id, job.model_id)
        _describe_missing(context, matcher, gallery_ids, within(progress, 0.95, 0.97))
        # A search of a small gallery reads every vector in any case.
        if any(gallery.image_count > SMALL_GALLERY for gallery in announced):
            handover.await_servers(context, job.id, within(progress, 0.97, 1))
    with context.database.writing() as connection:
        jobs.succeed(connection, job.id)
        for gallery in _locked(connection, gallery_ids):
            galleries.set_model(connection, gallery, job.model_id)


def _locked(connection: sa.Connection, gallery_ids: Sequence[int]) -> Iterator[Gallery]:
    """The galleries, without any that have been deleted and so have nothing to switch."""
    return filter(None, (galleries.revise(connection, gallery_id) for gallery_id in gallery_ids))


def _describe_missing(
    context: Context, matcher: Matcher, gallery_ids: Sequence[int], progress: Progress
) -> None:
    with context.database.reading() as connection:
        missing = descriptors.undescribed(connection, gallery_ids, matcher.reduction_id)
    for start in range(0, len(missing), _BATCH):
        progress(_STAGE, start / len(missing))
        with context.database.reading() as connection:
            files = images.contents(connection, missing[start : start + _BATCH])
        if files:
            vectors = matcher.describe(map(decode_accepted, files.values()), context.extractor)
            with context.database.writing() as connection:
                descriptors.add_missing(connection, matcher.reduction_id, list(files), vectors)
