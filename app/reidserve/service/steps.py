"""The steps of each kind of job.

A step may be cut short and run again, so each is safe to repeat. The last one marks the job as
succeeded, in the transaction that makes its result visible.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reidserve.errors import ReidError
from reidserve.progress import Progress, within
from reidserve.service import jobs
from reidserve.service.context import Context
from reidserve.service.evaluations import evaluate_gallery
from reidserve.service.imports import import_archive
from reidserve.service.switching import switch_galleries
from reidserve.service.training import train_model
from reidserve.storage.jobs import Job, Kind

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    name: str
    work: Callable[[Context, Job, Progress], None]
    span: tuple[float, float] = (0, 1)
    """The part of the job's progress that this step covers."""

    def run(self, context: Context, job_id: int) -> None:
        """Do the work, unless the job has ended. An error ends the job."""
        progress = within(jobs.reporter(context, job_id), *self.span)
        try:
            progress(self.name, 0)
            self.work(context, jobs.get(context, str(job_id)), progress)
        except jobs.JobEndedError:
            logger.info("Job %s has ended, so it stops %s", job_id, self.name)
        except ReidError as error:
            jobs.fail(context, job_id, str(error))
        except Exception as error:
            logger.exception("Job %s failed", job_id)
            reason = f"The job hit an unexpected {type(error).__name__}. See the server's log."
            jobs.fail(context, job_id, reason)


STEPS: Mapping[Kind, tuple[Step, ...]] = {
    "train": (
        Step("training", train_model, (0, 0.8)),
        Step("switching", switch_galleries, (0.8, 1)),
    ),
    "switch": (Step("switching", switch_galleries),),
    "import": (Step("importing", import_archive),),
    "evaluate": (Step("evaluating", evaluate_gallery),),
}
