"""Measuring a peer."""

from functools import partial
from pathlib import Path

from benchmarks.speed import calls
from benchmarks.speed.calls import GALLERY, call
from benchmarks.speed.plan import REFERENCE, Figure, Part, Plan
from benchmarks.speed.servers import serving, warm_start_seconds

TORCH, ONNX = "torchreid", "onnx"


def measure(plan: Plan, folder: Path, onnx: Path | None = None) -> None:
    """OSNet x1.0 in torch or, given its file, OSNet x0.25 in ONNX Runtime."""
    name, crops = ONNX if onnx else TORCH, plan.crops
    capacity = max(plan.sizes) + len(crops.gallery) + len(crops.training)
    arguments = ["-m", "benchmarks.speed.peer_server", "--capacity", str(capacity)]
    arguments += ["--onnx", str(onnx)] if onnx else []
    start = partial(serving, arguments, folder / "server.log", {})
    plan.record(name, Figure.START, 0, warm_start_seconds(start))
    with start() as server:
        http = server.http
        calls.enrol(http, GALLERY, crops.gallery)
        call(http, "POST", "/tune")
        if onnx:
            plan.record(name, Figure.RANK1, 0, calls.rank1(http, crops.probes))
        real = len(crops.gallery)
        for size in plan.sizes:
            call(http, "POST", "/resize", params={"size": size, "real": real})
            calls.measure_searches(http, plan, name, size)
            if Part.UPLOAD in plan.parts:
                calls.measure_upload(http, plan, name, size)
            plan.record(name, Figure.MEMORY, size, server.peak_gigabytes())
        # Last, so that its memory does not count above.
        for size in plan.sizes if Part.RERANK in plan.parts and not onnx else ():
            if size <= REFERENCE:
                call(http, "POST", "/resize", params={"size": size, "real": real})
                call(http, "POST", "/prepare-reranking")
                requests = calls.searches(http, crops.probes[:3], rerank=True)
                plan.record(name, Figure.RERANKED, size, calls.median(http, requests, plan.seconds))
