"""One server's metrics, in Prometheus's text format."""

from collections.abc import Mapping
from functools import partial

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from reidserve.api.request_pool import RequestPool

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120)


class Metrics:
    """The counters and histograms of this process. The label `lane` names a request pool."""

    def __init__(self, **pools: RequestPool) -> None:
        disable_created_metrics()
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "reid_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        timer = partial(Histogram, registry=registry, buckets=_BUCKETS)
        self._durations = timer(
            "reid_request_seconds",
            "Time from a request's headers to the end of its answer.",
            ["method", "route"],
        )
        self._stages = timer(
            "reid_stage_seconds", "A request's time in each stage.", ["route", "stage"]
        )
        queued = Gauge(
            "reid_queued_requests", "Requests in a lane.", ["lane", "state"], registry=registry
        )
        for name, pool in pools.items():
            queued.labels(name, "admitted").set_function(pool.admitted)
            queued.labels(name, "waiting").set_function(pool.waiting)

    def count(
        self, method: str, route: str, status: int, seconds: float, stages: Mapping[str, float]
    ) -> None:
        self._requests.labels(method, route, status).inc()
        self._durations.labels(method, route).observe(seconds)
        for stage, spent in stages.items():
            self._stages.labels(route, stage).observe(spent)

    def text(self) -> bytes:
        return generate_latest(self._registry)


def holdings_text(images_by_gallery: Mapping[str, int], jobs_by_state: Mapping[str, int]) -> bytes:
    """Gallery sizes and job counts. They depend on the key, so each scrape has its own registry."""
    registry = CollectorRegistry()
    for name, meaning, label, values in (
        ("reid_gallery_images", "Images in a gallery.", "gallery", images_by_gallery),
        ("reid_jobs", "Jobs in a state.", "state", jobs_by_state),
    ):
        gauge = Gauge(name, meaning, [label], registry=registry)
        for key, value in values.items():
            gauge.labels(key).set(value)
    return generate_latest(registry)
