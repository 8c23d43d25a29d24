"""The steps of each kind of job, and the work of each kind of chunk.

Either may be cut short and run again, so each is safe to repeat. A job's last step marks it as
succeeded, in the transaction that makes its result visible.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from reidserve.errors import ReidError
from reidserve.progress import Progress, silent, within
from reidserve.service.context import Context
from reidserve.service.ingest.imports import describe_files, import_archive
from reidserve.service.jobs import jobs
from reidserve.service.jobs.queue import workflow_id
from reidserve.service.models.evaluations import evaluate_gallery
from reidserve.service.models.switching import describe_stored, switch_galleries
from reidserve.service.models.training import train_model
from reidserve.service.runtime import faults
from reidserve.storage.engine.postgresql import is_passing
from reidserve.storage.jobs import chunks
from reidserve.storage.jobs.jobs import Job, Kind
from reidserve.storage.jobs.tasks import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    name: str
    work: Callable[[Context, Job, Progress], None]
    span: tuple[float, float] = (0, 1)
    """The part of the job's progress that this step covers."""


STEPS: Mapping[Kind, tuple[Step, ...]] = {
    "train": (
        Step("training", train_model, (0, 0.8)),
        Step("switching", switch_galleries, (0.8, 1)),
    ),
    "switch": (Step("switching", switch_galleries),),
    "import": (Step("importing", import_archive),),
    "evaluate": (Step("evaluating", evaluate_gallery),),
}

CHUNKS: Mapping[chunks.Kind, Callable[[Context, chunks.Chunk], bytes]] = {
    "describe stored": describe_stored,
    "describe files": describe_files,
}


def run_task(context: Context, task: Task, observer: Progress = silent) -> None:
    """Do the work, unless it is over or has passed to another worker. An error ends the job.

    The `observer` is given every report of a job's progress.
    """
    while True:
        try:
            if reason := _failure_of(context, task, observer):
                jobs.fail(context, task, reason)
        except Exception as error:
            if not is_passing(error):
                raise
            logger.warning("%s was cut off from the database, and resumes", workflow_id(task))
            context.queue.pause()
        else:
            return


def _failure_of(context: Context, task: Task, observer: Progress) -> str | None:
    try:
        if task.chunk_id is None:
            _run_job(context, task, observer)
        else:
            _run_chunk(context, task)
    except jobs.JobEndedError:
        logger.info("%s stops, since it has ended or has been handed on", workflow_id(task))
    except ReidError as error:
        return str(error)
    except Exception as error:
        if is_passing(error):
            raise
        logger.exception("Job %s failed", task.job_id)
        if fault := faults.explained(error):
            return str(fault)
        return f"The job hit an unexpected {type(error).__name__}. See the worker's log."
    return None


def _run_job(context: Context, task: Task, observer: Progress) -> None:
    def current() -> Job:
        return replace(jobs.get(context, str(task.job_id)), attempt=task.attempt)

    job = current()
    record = jobs.reporter(context, job)

    def report(stage: str, done: float) -> None:
        observer(stage, done)
        record(stage, done)

    for step in STEPS[job.kind]:
        progress = within(report, *step.span)
        progress(step.name, 0)
        step.work(context, current(), progress)


def _run_chunk(context: Context, task: Task) -> None:
    with context.database.reading() as connection:
        chunk = chunks.to_do(connection, task)
    if chunk:
        result = CHUNKS[chunk.kind](context, chunk)
        with context.database.writing() as connection:
            chunks.finish(connection, task, result)
