"""Waiting for a job, and printing its result."""

from reidserve.cli.display.progress_bar import progress_bar
from reidserve.cli.display.video_results import print_video_summary
from reidserve.cli.output import percent, print_json, print_result, print_table, say, say_on_stderr
from reidserve.client import Client, Job
from reidserve.client.results import Model

_RANKS = (1, 5, 10, 20)
_LOW_ACCEPTED_SHARE = 0.7


def follow_job(client: Client, job_id: str, wait: bool, as_json: bool) -> None:
    """Show a job's progress and then its outcome, or without `wait` only its id."""
    if not wait:
        print_result({"job_id": job_id}, as_json, job_id)
        return
    try:
        with progress_bar() as progress:
            job = client.wait(job_id, progress)
    except KeyboardInterrupt:
        say_on_stderr(f"The job goes on. `reid jobs cancel {job_id}` stops it.")
        raise
    model = client.model(job.model_id) if job.kind == "train" and job.model_id else None
    if as_json:
        print_json(dict(job) | {"validation": model.validation if model else None})
    elif model:
        say(f"Trained {model.id} on {model.people_count:,} people.")
        print_validation(model)
        print_activations(job)
    elif job.kind == "switch":
        say(f"Switched to {job.model_id}.")
    elif job.kind == "video" and job.galleries:
        [gallery] = job.galleries
        print_video_summary(f"job {job.id}", gallery, client.video_summary(gallery, job.id))
    else:
        say(f"Job {job.id} ({job.kind}) succeeded.")


def print_validation(model: Model) -> None:
    if not (validation := model.validation):
        if not model.builtin:
            say(
                "It is not validated or calibrated: too few people were seen by two cameras, "
                "on two tracks or a minute apart."
            )
        return
    say(f"Validated on {validation.people} held-out people, across {validation.separation}:")
    ranks = [rank for rank in _RANKS if rank < validation.people and rank <= len(validation.cmc)]
    figures = [*(validation.cmc[rank - 1] for rank in ranks), validation.mean_average_precision]
    print_table([*(f"rank {rank}" for rank in ranks), "mAP"], [[*map(percent, figures)]])
    if validation.calibrated:
        say("It is calibrated: searches give a decision and probabilities.")
    else:
        say("It is not calibrated: decisions and probabilities take more labelled people.")
    if (accepted := validation.accepted_share) is None:
        return
    say(
        f"Searching {model.people_count:,} people at the default false-match rate of 5%, expect "
        f"about {accepted:.0%} of true matches to come first and be called a match."
    )
    if accepted < _LOW_ACCEPTED_SHARE:
        say(
            'So "no match" will often miss somebody who is there: look at the first results too. '
            "To miss fewer, label more people, narrow searches by camera and time, send several "
            "shots, or raise the false-match rate."
        )


def print_activations(job: Job) -> None:
    for each in job.activations:
        if each.switches and job.state == "succeeded":
            say(f"Gallery {each.gallery} switched to {job.model_id}. {each.reason}")
        else:
            say(f"Gallery {each.gallery} has not switched. {each.reason}")
