"""Deleting images, tracks, people, galleries and models, down to the bytes in the data folder."""

from collections.abc import Sequence

import sqlalchemy as sa

from reidserve.actions import Action
from reidserve.records.privacy import Erasure
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import ConflictError, ForbiddenError, NotFoundError
from reidserve.service.privacy import audit, cleanup
from reidserve.service.search import index_refresh
from reidserve.storage.engine import wipes
from reidserve.storage.engine.database import lock
from reidserve.storage.galleries import confirmations, galleries, images
from reidserve.storage.galleries.galleries import Gallery
from reidserve.storage.galleries.images import Image
from reidserve.storage.jobs import jobs, video_files
from reidserve.storage.jobs.arguments import ImportArguments, TrainArguments, VideoArguments
from reidserve.storage.models import lineage, models
from reidserve.storage.scope import GalleryScope

SWEEP_SECONDS = 1
"""How often a server looks for deletions that are still to be wiped."""

_REQUEST_WIPE_SECONDS = 1
_SWEEP_WIPE_SECONDS = 0.05
"""Long enough for searches to end. While a longer read lasts, each sweep delays uploads by this."""

_PERSON_ERASED = (
    "A person was erased from the gallery, and the archive or video, which may show them, was "
    "removed. Import it again, an archive without them: only what is missing is stored."
)
_GALLERY_DELETED = "The gallery was deleted during the import. Create it, and import again."


def erase_image(context: Context, gallery_name: str, image_id: str) -> None:
    """SQLite's log is left to the next sweep, so that a run of deletions shares one wipe."""
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        image = lookup.image(connection, gallery, image_id)
        delete_images(connection, gallery, [image])
    context.indexes.erase(gallery.id, [image.id])


def delete_images(
    connection: sa.Connection,
    gallery: Gallery,
    some: Sequence[Image],
    action: Action = "delete_image",
) -> None:
    """Delete images and audit that. After the commit, erase them from the saved indexes too."""
    images.delete(connection, gallery, *some)
    audit.record(connection, action, gallery.name, image_ids=[str(image.id) for image in some])


def erase_track(context: Context, gallery_name: str, track: str) -> Erasure:
    """Imports go on, so that removing a stray track does not end one that takes hours."""
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        found = lookup.track(connection, gallery, track)
        trained = (
            lineage.models_of(connection, gallery.id, found.identity) if found.identity else []
        )
        ids = images.delete_track(connection, gallery, found)
        running = _still_training(jobs.trainings_on(connection, gallery.id))
        details = {"track": found.id, "image_count": len(ids), "models": trained}
        audit.record(connection, "erase_track", gallery.name, **details)
    context.indexes.erase(gallery.id, ids)
    wipes.run_pending(context.database, _REQUEST_WIPE_SECONDS)
    return Erasure(image_count=len(ids), models=trained, jobs=running)


def erase_person(context: Context, gallery_name: str, name: str) -> Erasure:
    with context.database.writing() as connection:
        gallery = lookup.gallery_to_change(connection, gallery_name)
        try:
            person = lookup.identity(connection, gallery, name)
            person_id, name = person.id, person.name
        except NotFoundError:
            # Their last image has gone, but a model or a confirmation may still know the name.
            if not (
                lineage.is_linked(connection, gallery.id, name)
                or confirmations.has_former_name(connection, gallery.id, name)
            ):
                raise
            person_id = None
        trained = lineage.erase(connection, gallery.id, name)
        ids = images.delete_person(connection, gallery, person_id) if person_id else []
        confirmations.replace_former_name(connection, gallery.id, name, None)
        wipes.request(connection)
        _stop_imports(connection, gallery.id, _PERSON_ERASED)
        running = _still_training(jobs.trainings_on(connection, gallery.id))
        opaque_id = person_id and str(person_id)
        details = {"person_id": opaque_id, "image_count": len(ids), "models": trained}
        audit.record(connection, "erase_person", gallery.name, **details)
    video_files.discard_unused(context.database)
    context.indexes.erase(gallery.id, ids)
    wipes.run_pending(context.database, _REQUEST_WIPE_SECONDS)
    return Erasure(image_count=len(ids), models=trained, jobs=running)


def erase_gallery(context: Context, name: str) -> Erasure:
    with context.database.writing() as connection:
        [gallery] = lookup.galleries_locked(connection, [name], against="everything")
        trainings = jobs.trainings_on(connection, gallery.id)
        _stop_imports(connection, gallery.id, _GALLERY_DELETED)
        galleries.delete(connection, gallery)
        trained = models.existing(connection, [job.model_id for job in trainings if job.model_id])
        details = {"image_count": gallery.image_count, "models": trained}
        audit.record(connection, "delete_gallery", gallery.name, **details)
    video_files.discard_unused(context.database)
    index_refresh.prune(context)
    cleanup.purge_gallery(context, gallery.id)
    wipes.run_pending(context.database, _REQUEST_WIPE_SECONDS)
    return Erasure(image_count=gallery.image_count, models=trained, jobs=_still_training(trainings))


def erase_model(context: Context, model_id: str, within: GalleryScope = None) -> None:
    """Erase a model that serves no gallery. Those that last left it can no longer roll back."""
    with context.database.writing() as connection:
        galleries.lock(connection, [each.id for each in galleries.with_model(connection, model_id)])
        lock(connection, "models")
        if lookup.model(connection, model_id).builtin:
            raise ConflictError(
                f"{model_id} is built in, and has learned nothing from your images."
            )
        # Jobs first: one that ends in between has put its gallery on the model by then.
        if job_id := models.unfinished_job(connection, model_id):
            raise ConflictError(f"Job {job_id} needs {model_id}. Wait for it to end, or cancel it.")
        users = galleries.with_model(connection, model_id)
        if any(each.model_id == model_id for each in users):
            raise ConflictError(
                f"{model_id} still serves a gallery. Switch that to another model first."
            )
        if within is not None and any(each.name not in within for each in users):
            raise ForbiddenError(
                f"A gallery beyond the key's limit can roll back to {model_id}. "
                "Use a key without a limit."
            )
        for gallery in users:
            galleries.forget_previous_model(connection, gallery)
        lineage.forget_models(connection, [model_id])
        models.delete(connection, model_id)
        audit.record(connection, "delete_model", model_id=model_id)
    context.model_cache.drop_deleted()
    index_refresh.prune(context)
    cleanup.clean_descriptors(context)
    wipes.run_pending(context.database, _REQUEST_WIPE_SECONDS)


def sweep(context: Context) -> None:
    """Finish erasures that a long reader or a crash held up, or that another process made."""
    context.model_cache.drop_deleted()
    wipes.run_pending(context.database, _SWEEP_WIPE_SECONDS)


def _stop_imports(connection: sa.Connection, gallery_id: int, reason: str) -> None:
    """Ending an import frees its archive or video, and keeps it from bringing anybody back."""
    for kind in (ImportArguments, VideoArguments):
        for job in jobs.about(connection, gallery_id, kind, "queued", "running"):
            jobs.finish(connection, job.id, "failed", reason)


def _still_training(trainings: list[jobs.Job[TrainArguments]]) -> list[str]:
    """The ids of the trainings that have started and have not yet stored a model."""
    return [str(job.id) for job in trainings if job.state == "running" and job.model_id is None]
