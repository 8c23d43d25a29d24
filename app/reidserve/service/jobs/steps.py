"""The steps of each kind of job, and the work of each kind of chunk.

Either may be cut short and run again, so each is safe to repeat. A job's last step marks it as
succeeded, in the transaction that makes its result visible. They are not DBOS steps, since
each attempt is a new workflow, and our own rows already say where it resumes.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from reidserve.errors import ReidError
from reidserve.progress import Progress, silent, within
from reidserve.service.context import Context
from reidserve.service.ingest.imports import describe_files, import_archive
from reidserve.service.ingest.video_job import import_video
from reidserve.service.jobs import jobs
from reidserve.service.jobs.queue import workflow_id
from reidserve.service.models.evaluations import evaluate_gallery
from reidserve.service.models.switching import describe_stored, switch_galleries
from reidserve.service.models.training import train_model
from reidserve.service.runtime import faults
from reidserve.storage.engine.postgresql import is_transient
from reidserve.storage.jobs import arguments, chunks
from reidserve.storage.jobs.jobs import Job
from reidserve.storage.jobs.tasks import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    name: str
    work: Callable[[Context, Job[Any], Progress], None]
    span: tuple[float, float] = (0, 1)
    """The part of the job's progress that this step covers."""


STEPS: Mapping[type[arguments.JobArguments], tuple[Step, ...]] = {
    arguments.TrainArguments: (
        Step("training", train_model, (0, 0.8)),
        Step("switching", switch_galleries, (0.8, 1)),
    ),
    arguments.SwitchArguments: (Step("switching", switch_galleries),),
    arguments.ImportArguments: (Step("importing", import_archive),),
    arguments.VideoArguments: (Step("opening the video", import_video),),
    arguments.EvaluateArguments: (Step("evaluating", evaluate_gallery),),
}

CHUNKS: Mapping[type[arguments.Chunk], Callable[[Context, Any], bytes]] = {
    arguments.DescribeStored: describe_stored,
    arguments.DescribeFiles: describe_files,
}


def run_task(context: Context, task: Task, observer: Progress = silent) -> None:
    """Run a job or a chunk, unless it is done or has a later attempt. An error fails the job.

    The `observer` gets every report of a job's progress. A lost connection is retried here, because
    DBOS's step retries keep each try's exception, and with it all that the try had in memory.
    """
    while True:
        try:
            return _try_task(context, task, observer)
        except Exception as error:
            if not is_transient(error):
                raise
            logger.warning("%s was cut off from the database, and resumes", workflow_id(task))
            context.queue.pause()


def _try_task(context: Context, task: Task, observer: Progress) -> None:
    try:
        if task.chunk_id is None:
            _run_job(context, task, observer)
        else:
            _run_chunk(context, task)
    except jobs.JobEndedError:
        logger.info("%s stops, since it has ended or has been handed on", workflow_id(task))
    except ReidError as error:
        jobs.fail(context, task, str(error))
    except Exception as error:
        if is_transient(error):
            raise
        logger.exception("Job %s failed", task.job_id)
        unexpected = f"The job hit an unexpected {type(error).__name__}. See the worker's log."
        jobs.fail(context, task, str(faults.explained(error) or unexpected))


def _run_job(context: Context, task: Task, observer: Progress) -> None:
    def current() -> Job:
        return replace(jobs.get(context, str(task.job_id)), attempt=task.attempt)

    job = current()
    report = jobs.reporter(context, job, observer)
    for step in STEPS[type(job.arguments)]:
        progress = within(report, *step.span)
        progress(step.name, 0)
        step.work(context, current(), progress)


def _run_chunk(context: Context, task: Task) -> None:
    with context.database.reading() as connection:
        chunk = chunks.load(connection, task)
    if chunk:
        result = CHUNKS[type(chunk)](context, chunk)
        with context.database.writing() as connection:
            chunks.finish(connection, task, result)
