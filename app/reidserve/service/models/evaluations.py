"""Evaluating a preset or a built-in model on a labelled gallery as a job."""

from reidserve.progress import Progress
from reidserve.service import lookup
from reidserve.service.context import Context
from reidserve.service.errors import ConflictError, NotFoundError
from reidserve.service.jobs import jobs
from reidserve.service.models.labelled import labelled_images
from reidserve.storage.galleries import galleries
from reidserve.storage.jobs import jobs as stored_jobs
from reidserve.storage.jobs.arguments import EvaluateArguments
from reidserve.storage.jobs.jobs import Job, StoredReport


def start(context: Context, gallery_name: str, preset_name: str, splits: int) -> Job:
    with context.database.writing() as connection:
        [gallery] = lookup.galleries_locked(connection, [gallery_name])
        arguments = EvaluateArguments(gallery=gallery.id, preset=preset_name, splits=splits)
        return jobs.submit(context, connection, arguments, [gallery.id])


def evaluate_gallery(context: Context, job: Job[EvaluateArguments], progress: Progress) -> None:
    """Run the evaluation and store its report, and so end the job."""
    # These load matplotlib, which a server or a worker needs for nothing else.
    from reidserve.evaluation.html import render
    from reidserve.evaluation.run import evaluate, method_named

    arguments = job.arguments
    method = method_named(arguments.preset, context.settings.sources)
    with labelled_images(context, [arguments.gallery]) as read:
        outcome = evaluate(read.dataset, method, context.extractor, arguments.splits, progress)
    stored = StoredReport(outcome.model_dump(mode="json"), render(outcome))
    with context.database.writing() as connection:
        present = galleries.lock(connection, [arguments.gallery], against="deletion")
        jobs.succeed(connection, job)
        if present:
            stored_jobs.add_report(connection, job.id, stored)


def report(context: Context, job_id: str) -> StoredReport:
    with context.database.reading() as connection:
        job = lookup.job(connection, job_id)
        found = stored_jobs.report(connection, job.id)
    if found:
        return found
    if not isinstance(job.arguments, EvaluateArguments):
        raise NotFoundError(f"Job {job_id} is not an evaluation. Check the id.")
    if job.state == "succeeded":
        raise NotFoundError(f"The report of job {job_id} was deleted with its gallery.")
    raise ConflictError(
        f"The evaluation's state is {job.state!r}, and it has a report once it has succeeded. "
        f"Job {job_id} shows its progress or its error."
    )
