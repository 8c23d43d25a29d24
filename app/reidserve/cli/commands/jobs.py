"""`reid jobs`."""

from itertools import islice
from typing import Annotated

from typer import Argument, Option

from reidserve.cli.display.job_results import follow_job, print_activations
from reidserve.cli.options import AsJson, Limit, ServerCommands
from reidserve.cli.output import print_fields, print_json, print_records, say
from reidserve.client import Client
from reidserve.client.results import JobKind, JobState

jobs = ServerCommands("List, wait for and cancel jobs.")

JobId = Annotated[str, Argument(help="The job's id.")]


@jobs.connected("list")
def list_jobs(
    client: Client,
    state: Annotated[JobState | None, Option(help="Only those in this state.")] = None,
    kind: Annotated[JobKind | None, Option(help="Only those of this kind.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    found = islice(client.jobs(state=state, kind=kind, newest_first=True), limit)
    columns = ("id", "kind", "galleries", "state", "stage", "model_id", "created_at")
    print_records(found, columns, as_json)


@jobs.connected()
def show(client: Client, job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job's progress or outcome."""
    job = client.job(job_id)
    if as_json:
        print_json(job)
        return
    print_fields(
        job=f"{job.id} ({job.kind})",
        galleries=job.galleries,
        state=job.state,
        stage=f"{job.stage}, {job.progress:.0%}",
        model=job.model_id,
        error=job.error,
        created=job.created_at,
        finished=job.finished_at,
    )
    print_activations(job)


@jobs.connected()
def wait(client: Client, job_id: JobId, as_json: AsJson = False) -> None:
    """Follow a job to its end. The exit status is 0 only if it succeeds."""
    follow_job(client, job_id, True, as_json)


@jobs.connected()
def cancel(client: Client, job_id: JobId) -> None:
    """Stop a job. It then switches no gallery."""
    say(f"Cancelled job {client.cancel(job_id).id}.")
