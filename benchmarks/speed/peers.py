"""Measuring a peer."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.speed import calls
from benchmarks.speed.calls import GALLERY, call
from benchmarks.speed.peer_networks import export_osnet
from benchmarks.speed.plan import HALF_TORCH, ONNX, REFERENCE, SMALL_ONNX, TORCH, Figure, Part, Plan
from benchmarks.speed.servers import serving, warm_start_seconds


def measure(plan: Plan, name: str, folder: Path, small_onnx: Path | None) -> None:
    """`small_onnx` is the file of OSNet x0.25, the only peer that has trained weights."""
    crops = plan.crops
    if name == SMALL_ONNX:
        network = small_onnx
    else:
        suffix = {TORCH: ".pt", HALF_TORCH: ".bf16", ONNX: ".onnx"}[name]
        export_osnet(network := folder / f"osnet{suffix}")
    capacity = max(plan.sizes) + len(crops.gallery) + len(crops.training)
    arguments = ["-m", "benchmarks.speed.peer_server", "--capacity", str(capacity)]
    arguments += ["--network", str(network)]
    start = partial(serving, arguments, folder / "server.log", {})
    if Part.START in plan.parts:
        plan.record(name, Figure.START, 0, warm_start_seconds(start))
    with start() as server:
        http = server.http
        calls.enrol(http, GALLERY, crops.gallery)
        print(name, "is fastest with", call(http, "POST", "/tune"), file=sys.stderr)
        if name == SMALL_ONNX:
            plan.record(name, Figure.RANK1, 0, calls.rank1(http, crops.probes))
        real = len(crops.gallery)
        for size in plan.sizes:
            call(http, "POST", "/resize", params={"size": size, "real": real})
            calls.measure_searches(http, plan, name, size)
            if Part.UPLOAD in plan.parts:
                calls.measure_upload(http, plan, name, size)
            plan.record(name, Figure.MEMORY, size, server.peak_gigabytes())
        # Last, so that its memory does not count above.
        for size in plan.sizes if Part.RERANK in plan.parts and name == TORCH else ():
            if size <= REFERENCE:
                call(http, "POST", "/resize", params={"size": size, "real": real})
                call(http, "POST", "/prepare-reranking")
                requests = calls.searches(http, crops.probes[:3], rerank=True)
                plan.record(name, Figure.RERANKED, size, calls.median(http, requests, plan.seconds))
