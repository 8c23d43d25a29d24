"""Measuring `reid serve` with one preset."""

import shutil
import time
from contextlib import AbstractContextManager
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.speed import calls
from benchmarks.speed.calls import GALLERY, call
from benchmarks.speed.crops import Crops
from benchmarks.speed.filling import RARE_CAMERA, fill
from benchmarks.speed.plan import REFERENCE, Figure, Part, Plan
from benchmarks.speed.servers import Server, serving, warm_start_seconds

_BATCH = 32
_SERVE = ["-c", "from reidserve.cli.main import main; main()", "serve", "--host", "127.0.0.1"]


def our_server(folder: Path) -> AbstractContextManager[Server]:
    variables = {"REID_DATA_DIR": str(folder), "REID_DATABASE_URL": ""}
    return serving(_SERVE, folder / "server.log", variables)


def train_and_enrol(http: httpx.Client, crops: Crops, preset: str) -> float:
    """Put the gallery's real images on a newly trained model, and return how long that trained."""
    for gallery in ("/v1/galleries/training", GALLERY):
        call(http, "PUT", gallery)
    calls.enrol(http, "/v1/galleries/training", crops.training)
    start = time.perf_counter()
    _finish(http, _train(http, preset, activate_on=["speed"], force=True))
    seconds = time.perf_counter() - start
    calls.enrol(http, GALLERY, crops.gallery)
    return seconds


def measure(plan: Plan, preset: str, folder: Path) -> None:
    if Part.START in plan.parts:
        with our_server(folder) as server:
            call(server.http, "PUT", GALLERY)
        plan.record(preset, Figure.START, 0, warm_start_seconds(lambda: our_server(folder)))
    with our_server(folder) as server:
        plan.record(preset, Figure.TRAINING, 0, train_and_enrol(server.http, plan.crops, preset))
        plan.record(preset, Figure.RANK1, 0, calls.rank1(server.http, plan.crops.probes))
    for size in plan.sizes:
        fill(folder, "speed", size)
        shutil.rmtree(folder / "indexes", ignore_errors=True)
        with our_server(folder) as server:
            plan.record(preset, Figure.START, size, server.start_seconds)
            _measure_requests(server.http, plan, preset, size)
            plan.record(preset, Figure.MEMORY, size, server.peak_gigabytes())
            if Part.RETRAIN in plan.parts and size == REFERENCE:
                plan.record(preset, Figure.RETRAINING, size, _retraining(server.http, plan, preset))
            if Part.SWITCH in plan.parts and size <= REFERENCE:
                plan.record(preset, Figure.SWITCH, size, _switch(server.http, plan, folder, size))
    if Part.RESTART in plan.parts:
        with our_server(folder) as server:
            plan.record(preset, Figure.RESTART, plan.sizes[-1], server.start_seconds)


def _measure_requests(http: httpx.Client, plan: Plan, preset: str, size: int) -> None:
    probes, brief = plan.crops.probes, plan.seconds / 2
    calls.measure_searches(http, plan, preset, size)
    if Part.SEARCH in plan.parts:
        filtered = cycle(calls.searches(http, probes, camera=RARE_CAMERA))
        plan.record(preset, Figure.FILTERED, size, calls.median(http, filtered, brief))
    if Part.CLIENTS in plan.parts:
        batch = probes[:_BATCH]
        request = calls.form(http, f"{GALLERY}/search/batch", batch, top_k=10)
        each = calls.median(http, cycle([request]), brief) / len(batch)
        plan.record(preset, Figure.BATCH, size, 1000 / each)
    if Part.UPLOAD in plan.parts:
        ids = calls.measure_upload(http, plan, preset, size)
        cursors = np.random.default_rng(0).integers(int(ids[0]) - size // 2, int(ids[0]) - 100, 50)
        pages = [http.build_request("GET", f"{GALLERY}/images?cursor={n}") for n in cursors]
        plan.record(preset, Figure.LISTING, size, calls.median(http, pages, brief))
        deletions = [http.build_request("DELETE", f"{GALLERY}/images/{each}") for each in ids]
        plan.record(preset, Figure.DELETION, size, calls.median(http, deletions, np.inf))


def _train(http: httpx.Client, preset: str, **options: Any) -> str:
    body = {"galleries": ["training"], "preset": preset, **options}
    return f"/v1/jobs/{call(http, 'POST', '/v1/models', json=body)['job_id']}"


def _state(http: httpx.Client, job: str) -> str:
    record = call(http, "GET", job)
    if record["state"] == "failed":
        raise RuntimeError(record["error"])
    return str(record["state"])


def _finish(http: httpx.Client, job: str) -> None:
    while _state(http, job) != "succeeded":
        time.sleep(0.1)


def _retraining(http: httpx.Client, plan: Plan, preset: str) -> float:
    """Search without pause for as long as training took at rest, and then cancel it."""
    job = _train(http, preset)
    while _state(http, job) == "queued":
        time.sleep(0.05)
    go_on = calls.lasting(plan.figures[preset, Figure.TRAINING, 0])
    requests = cycle(calls.searches(http, plan.crops.probes))
    times: list[float] = []
    while not times or (go_on() and _state(http, job) == "running"):
        times += calls.milliseconds(http, requests, calls.lasting(0.25))
    http.post(f"{job}/cancel")
    # Jobs run in order, so the worker is idle once another has ended.
    _move(http, GALLERY, call(http, "GET", GALLERY)["model_id"])
    return float(np.median(times))


def _move(http: httpx.Client, gallery: str, model_id: str) -> None:
    accepted = call(http, "PUT", f"{gallery}/model", json={"model_id": model_id})
    _finish(http, f"/v1/jobs/{accepted['job_id']}")


def _switch(http: httpx.Client, plan: Plan, folder: Path, size: int) -> float:
    """From the built-in model to the trained one, which describes every image again."""
    gallery = "/v1/galleries/switching"
    call(http, "PUT", gallery)
    calls.enrol(http, gallery, plan.crops.gallery[:16])
    fill(folder, "switching", size, [crop.jpeg for crop in plan.crops.training])
    start = time.perf_counter()
    _move(http, gallery, call(http, "GET", GALLERY)["model_id"])
    seconds = time.perf_counter() - start
    call(http, "DELETE", gallery)
    return seconds
