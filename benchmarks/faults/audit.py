"""Comparing what the service holds at the end with what it has acknowledged."""

from benchmarks.faults.clients import GALLERIES, RETRAINED, checked_search
from benchmarks.faults.ledger import Ledger
from benchmarks.faults.videos import may_fail
from reidserve.client import Client
from reidserve.client.connection import route


def check_files(client: Client, ledger: Ledger) -> None:
    for gallery in GALLERIES:
        listed = {each.id: (each.identity, each.camera) for each in client.images(gallery)}
        counted = client.gallery(gallery).image_count
        ledger.require(counted == len(listed), f"{gallery} counts {counted} of {len(listed)}.")
        for each in ledger.entries(gallery):
            labels = listed.pop(each.id, None)
            file = client.http.get(route("galleries", gallery, "images", each.id, "content"))
            if each.is_kept:
                whole = (labels, file.content) == ((each.identity, each.camera), each.content)
                ledger.require(whole, f"The stored image {each.id} is lost or changed.")
                ledger.count("images whole at the end", whole)
            else:
                gone = (labels, file.status_code) == (None, 404)
                ledger.require(gone, f"The deleted image {each.id} is back.")
        ledger.require(not listed, f"Nobody was told of the images {list(listed)}.")


def check_searches(client: Client, ledger: Ledger) -> None:
    for gallery in GALLERIES:
        for camera, probe in {each.camera: each for each in ledger.entries(gallery)}.items():
            checked_search(client, ledger, probe, camera)


def check_jobs(client: Client, ledger: Ledger) -> None:
    jobs = list(client.jobs())
    lost = set(ledger.job_ids) - {job.id for job in jobs}
    ledger.require(not lost, f"The accepted jobs {lost} are lost.")
    for job in jobs:
        given_up = "REID_MAX_JOB_RECOVERIES" in (job.error or "") or may_fail(job)
        ledger.require(job.state == "succeeded" or given_up, f"Job {job.id}: {job.error}")
        ledger.count(f"{job.kind} jobs {job.state}")
    *_, latest = (job for job in jobs if (job.kind, job.state) == ("train", "succeeded"))
    serving = client.gallery(RETRAINED).model_id
    ledger.require(serving == latest.model_id, f"{serving} serves, and not {latest.model_id}.")
