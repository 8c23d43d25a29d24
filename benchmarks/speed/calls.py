"""Timed calls. The peers serve the same paths as we do, so all are measured by the same code."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from typing import Any

import httpx
import numpy as np

from benchmarks.speed.crops import Crop
from benchmarks.speed.plan import Figure, Part, Plan

GALLERY = "/v1/galleries/speed"

_CLIENTS = 8
_FILES_AN_UPLOAD = 64


def form(http: httpx.Client, path: str, crops: Sequence[Crop], **fields: Any) -> httpx.Request:
    """A request whose body is encoded before any clock runs."""
    files = [("files", ("crop.jpg", crop.jpeg)) for crop in crops]
    request = http.build_request("POST", path, files=files, data=fields)
    request.read()
    return request


def searches(http: httpx.Client, probes: Sequence[Crop], **fields: Any) -> list[httpx.Request]:
    return [form(http, f"{GALLERY}/search", [probe], top_k=10, **fields) for probe in probes]


def uploads(http: httpx.Client, gallery: str, crops: Sequence[Crop]) -> Iterator[httpx.Request]:
    for start in range(0, len(crops), _FILES_AN_UPLOAD):
        some = crops[start : start + _FILES_AN_UPLOAD]
        labels = {name: [getattr(crop, name) for crop in some] for name in ("identity", "camera")}
        yield form(http, f"{gallery}/images", some, **labels)


def send(http: httpx.Client, request: httpx.Request) -> Any:
    response = http.send(request)
    if not response.is_success:
        raise RuntimeError(f"{request.method} {request.url.path}: {response.text}")
    return response.json() if response.content else None


def call(http: httpx.Client, method: str, path: str, **options: Any) -> Any:
    return send(http, http.build_request(method, path, **options))


def lasting(seconds: float) -> Callable[[], bool]:
    deadline = time.perf_counter() + seconds
    return lambda: time.perf_counter() < deadline


def milliseconds(
    http: httpx.Client, requests: Iterable[httpx.Request], go_on: Callable[[], bool]
) -> list[float]:
    """How long each request takes, sent one after another. At least one is sent."""
    times = []
    for request in requests:
        start = time.perf_counter()
        send(http, request)
        times.append(1000 * (time.perf_counter() - start))
        if not go_on():
            break
    return times


def median(http: httpx.Client, requests: Iterable[httpx.Request], seconds: float) -> float:
    return float(np.median(milliseconds(http, requests, lasting(seconds))))


def enrol(http: httpx.Client, gallery: str, crops: Sequence[Crop]) -> list[str]:
    answers = (send(http, request) for request in uploads(http, gallery, crops))
    return [item["id"] for answer in answers for item in answer["items"]]


def rank1(http: httpx.Client, probes: Sequence[Crop]) -> float:
    firsts = [send(http, request)["results"][0]["identity"] for request in searches(http, probes)]
    return 100 * float(np.mean(np.array(firsts) == [probe.identity for probe in probes]))


def measure_searches(http: httpx.Client, plan: Plan, contender: str, size: int) -> None:
    requests = searches(http, plan.crops.probes)
    milliseconds(http, cycle(requests), lasting(plan.seconds / 4))
    if Part.SEARCH in plan.parts:
        times = milliseconds(http, cycle(requests), lasting(2 * plan.seconds))
        plan.record(contender, Figure.P50, size, float(np.median(times)))
        plan.record(contender, Figure.P99, size, float(np.percentile(times, 99)))
    if Part.CLIENTS in plan.parts:
        start, go_on = time.perf_counter(), lasting(plan.seconds)

        def client(number: int) -> int:
            return len(milliseconds(http, cycle(requests[number::_CLIENTS]), go_on))

        with ThreadPoolExecutor(_CLIENTS) as pool:
            done = sum(pool.map(client, range(_CLIENTS)))
        plan.record(contender, Figure.CLIENTS, size, done / (time.perf_counter() - start))


def measure_upload(http: httpx.Client, plan: Plan, contender: str, size: int) -> list[str]:
    """Return the new images' ids."""
    requests = list(uploads(http, GALLERY, plan.crops.training))
    ids: list[str] = []
    start, go_on = time.perf_counter(), lasting(plan.seconds)
    for request in requests:
        ids += [item["id"] for item in send(http, request)["items"]]
        if not go_on():
            break
    plan.record(contender, Figure.UPLOAD, size, len(ids) / (time.perf_counter() - start))
    return ids
