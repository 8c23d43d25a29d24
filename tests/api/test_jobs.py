"""Training, switching and evaluating, run by the real worker."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from reidserve.client import Answer, Job, ServiceError
from tests.api.helpers import assert_problem, enrol, eventually, figures, ranked_ids

PROBE = figures([0], camera=1)


@dataclass
class Retrain:
    before: Answer
    job: Job
    reports: list[tuple[str, float]]
    ids: list[str]


@pytest.fixture(scope="module")
def retrain(client, labelled):
    """Gallery `lobby` gets a new model while eight clients upload to it, early, midway and late."""
    ids = enrol(client, "lobby", range(3))
    before = client.search("lobby", PROBE)
    reports, uploads = [], []

    def watch(stage, done):
        if len(uploads) <= 8 * int(done * 2.5):
            uploads.extend(pool.submit(enrol, client, "lobby", [9]) for _ in range(8))
        reports.append((stage, done))

    with ThreadPoolExecutor(8) as pool:
        job = client.wait(client.train([labelled], activate_on=["lobby"]), watch)
    return Retrain(before, job, reports, ids + [upload.result()[0] for upload in uploads])


def test_training_reports_stages_and_rising_progress(retrain):
    stages, shares = zip(*retrain.reports, strict=True)
    assert len(set(stages)) > 1
    assert list(shares) == sorted(shares)
    assert (retrain.job.stage, retrain.job.progress, retrain.job.error) == ("done", 1, None)


def test_only_the_named_galleries_are_switched(client, retrain, labelled):
    answer = client.search("lobby", PROBE)
    assert answer.model_id == retrain.job.model_id != retrain.before.model_id
    assert answer.decision == "uncalibrated"
    assert client.gallery(labelled).model_id == retrain.before.model_id


def test_images_uploaded_during_a_retrain_are_found_afterwards(client, retrain):
    assert sorted(ranked_ids(client, "lobby")) == sorted(retrain.ids)


def test_a_models_record_shows_its_validation_and_its_people(http, retrain):
    model = http.get(f"/v1/models/{retrain.job.model_id}").json()
    assert (model["builtin"], model["preset"], model["people_count"]) == (False, "default", 16)
    assert {person["identity"] for person in model["people"]} == set(map(str, range(100, 116)))
    assert model["validation"]["separation"] == "cameras"
    assert model["validation"]["rank1"] > 1 / model["validation"]["people"]
    assert model["provenance"]["cues"]
    listed = {each["id"]: each["builtin"] for each in http.get("/v1/models").json()["items"]}
    assert (listed[retrain.before.model_id], listed[model["id"]]) == (True, False)


def test_a_rollback_restores_the_old_answer(client, retrain, gallery):
    enrol(client, gallery, range(3))
    before = client.search(gallery, PROBE)
    client.wait(client.switch(gallery, retrain.job.model_id))
    assert client.search(gallery, PROBE).results != before.results
    client.wait(client.switch(gallery, before.model_id))
    assert client.search(gallery, PROBE) == before


def test_too_few_people_fail_the_job_and_the_old_model_serves_on(client, http, gallery):
    enrol(client, gallery, range(3), camera=0)
    enrol(client, gallery, range(3), camera=1)
    before = client.search(gallery, PROBE)
    job_id = client.train([gallery], activate_on=[gallery])
    with pytest.raises(ServiceError, match="Label more people"):
        client.wait(job_id)
    assert client.search(gallery, PROBE) == before
    failed = http.get("/v1/jobs", params={"state": "failed"}).json()["items"]
    assert job_id in [job["id"] for job in failed]
    assert_problem(http.post(f"/v1/jobs/{job_id}/cancel"), 409, "failed already")


def test_cancelled_jobs_change_nothing_and_make_way(client, http, labelled, gallery):
    old_model = client.gallery(gallery).model_id
    running, queued = (client.train([labelled], activate_on=[gallery]) for _ in range(2))
    eventually(lambda: client.job(running).state == "running")
    assert client.job(queued).state == "queued"
    for job_id in (queued, running):
        assert http.post(f"/v1/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    client.wait(client.switch(labelled, old_model))
    for job in map(client.job, (running, queued)):
        assert (job.state, job.model_id) == ("cancelled", None)
    assert client.gallery(gallery).model_id == old_model


def test_an_evaluation_gives_figures_and_a_report(client, http, labelled):
    response = http.post("/v1/evaluations", json={"gallery": labelled, "splits": 1})
    assert response.status_code == 202
    job_id = response.json()["job_id"]
    assert_problem(http.get(f"/v1/evaluations/{job_id}"), 409, "once it has succeeded")
    client.wait(job_id)
    report = http.get(f"/v1/evaluations/{job_id}").json()
    assert (report["people"], report["probes"], report["gallery"]) == (16, 8, 8)
    assert report["results"]["as served"]["mean"]["cmc"][0] > 1 / 8
    page = http.get(f"/v1/evaluations/{job_id}/report.html")
    assert page.headers["content-type"].startswith("text/html")
    assert labelled in page.text


def test_a_built_in_model_is_evaluated_by_its_id(client, http, labelled):
    body = {"gallery": labelled, "preset": client.gallery(labelled).model_id, "splits": 2}
    job = client.wait(http.post("/v1/evaluations", json=body).json()["job_id"])
    report = http.get(f"/v1/evaluations/{job.id}").json()
    assert (report["method"], len(report["results"]["as served"]["splits"])) == (body["preset"], 2)
