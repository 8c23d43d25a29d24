"""Training a model as a job."""

from collections.abc import Sequence

from reidserve.matching.presets import preset
from reidserve.matching.saving import save
from reidserve.matching.training import train
from reidserve.progress import Progress
from reidserve.service import jobs, lookup
from reidserve.service.context import Context
from reidserve.service.labelled import labelled_images
from reidserve.storage import models
from reidserve.storage.jobs import Job


def start(
    context: Context,
    gallery_names: Sequence[str],
    preset_name: str = "default",
    activate_on: Sequence[str] = (),
    shared_identities: bool = False,
) -> Job:
    with context.database.writing() as connection:

        def ids(names: Sequence[str]) -> list[int]:
            return sorted(lookup.gallery(connection, name).id for name in set(names))

        arguments = {
            "galleries": ids(gallery_names),
            "preset": preset_name,
            "activate_on": ids(activate_on),
            "shared_identities": shared_identities,
        }
        return jobs.submit(context, connection, "train", arguments)


def train_model(context: Context, job: Job, progress: Progress) -> None:
    """Train the job's model and store it, unless an earlier attempt got that far."""
    if job.model_id is not None:
        return
    arguments = job.arguments
    recipe = preset(arguments["preset"], context.settings.research_weights)
    with labelled_images(context, arguments["galleries"], arguments["shared_identities"]) as read:
        trained = train(read.dataset, recipe, context.extractor, progress)

    progress("saving", 1)
    model_id, matcher = f"trained-{job.id}", trained.matcher
    saved, reduction_id = save(matcher), matcher.reduction_id
    people = trained.people.tolist()
    identity_ids = {each for person in people for each in read.identity_ids[person]}
    with context.database.writing() as connection:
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
        jobs.advance(connection, job.id, model_id=model_id)
