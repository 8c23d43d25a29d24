"""Training a model as a job."""

from collections.abc import Sequence
from dataclasses import replace

from reidserve.matching.learning.fine_tuning import has_a_net, train_with_fine_tuning
from reidserve.matching.learning.training import train
from reidserve.matching.presets import preset
from reidserve.matching.saving import save
from reidserve.progress import Progress, within
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import InvalidRequestError
from reidserve.service.jobs import jobs
from reidserve.service.models import checkpoints
from reidserve.service.models.kept_reduction import earlier_pca, with_pca_images
from reidserve.service.models.labelled import labelled_images
from reidserve.storage.engine.database import lock
from reidserve.storage.galleries import galleries
from reidserve.storage.jobs.arguments import TrainArguments
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.models import models


def start(
    context: Context,
    gallery_names: Sequence[str],
    preset_name: str = "default",
    activate_on: Sequence[str] = (),
    shared_identities: bool = False,
    force: bool = False,
    fine_tune: bool = False,
) -> Job:
    if fine_tune and not has_a_net(preset(preset_name, context.settings.sources)):
        raise InvalidRequestError(
            f"The preset {preset_name!r} has no network to tune while REID_RESEARCH_WEIGHTS is "
            "false. Train without fine_tune, or with 'default'."
        )
    with context.database.writing() as connection:
        named = lookup.galleries_locked(connection, [*gallery_names, *activate_on])

        def ids(names: Sequence[str]) -> list[int]:
            return [gallery.id for gallery in named if gallery.name in names]

        arguments = TrainArguments(
            galleries=ids(gallery_names),
            preset=preset_name,
            activate_on=ids(activate_on),
            shared_identities=shared_identities,
            force=force,
            fine_tune=fine_tune,
        )
        return jobs.submit(context, connection, arguments, [gallery.id for gallery in named])


def train_model(context: Context, job: Job[TrainArguments], progress: Progress) -> None:
    """Train the job's model, judge it and store it, unless an earlier attempt got that far."""
    # A server imports this module to start jobs, and has no use for the evaluation code.
    from reidserve.service.models.activation import SwitchCheck

    if job.model_id is not None:
        return
    arguments = job.arguments
    recipe = preset(arguments.preset, context.settings.sources)
    sources, targets = arguments.galleries, arguments.activate_on
    shared, sampled = arguments.shared_identities, not arguments.fine_tune
    with labelled_images(context, sources, shared, targets, sampled) as read:
        if arguments.fine_tune:
            recipe = replace(recipe, name=f"{recipe.name}, fine-tuned")
            with checkpoints.shared_file(context, job, within(progress, 0, 0.9)) as (file, report):
                dataset = read.of(sources)
                trained = train_with_fine_tuning(dataset, recipe, context.extractor, file, report)
        else:
            earlier = earlier_pca(context, read, sources, targets or sources)
            report = within(progress, 0, 0.9)
            trained = train(read.of(sources), recipe, context.extractor, report, earlier)
        with context.database.reading() as connection:
            present = list(filter(None, (galleries.by_id(connection, each) for each in targets)))
        check = SwitchCheck(context, trained, recipe, read, sources)
        activations = []
        for done, gallery in enumerate(present):
            own = within(within(progress, 0.9, 1), done / len(present), (done + 1) / len(present))
            judged = check.judge(gallery, arguments.force, own)
            activations.append(judged.model_dump(mode="json") | {"gallery_id": gallery.id})

    progress("saving", 1)
    model_id, matcher = models.trained_id(job.id), trained.matcher
    saved, reduction_id = save(matcher, trained.fingerprints), matcher.reduction_id
    if not matcher.tuned:
        saved = with_pca_images(saved, read.image_ids[trained.pca_images])
    people = trained.people.tolist()
    identity_ids = {each for person in people for each in read.identity_ids[person]}
    with context.database.writing() as connection:
        existing = {gallery.id for gallery in galleries.lock(connection, [*sources, *targets])}
        lock(connection, "models")
        jobs.advance(connection, job)
        models.add(
            connection,
            model_id,
            matcher.provenance,
            preset=recipe.name,
            validation=trained.validation.model_dump(mode="json") if trained.validation else None,
            people_count=len(people),
        )
        models.add_files(connection, model_id, reduction_id, saved)
        models.add_people(connection, model_id, identity_ids)
        left = [each for each in activations if each["gallery_id"] in existing]
        jobs.advance(connection, job, model_id=model_id, activations=left)
