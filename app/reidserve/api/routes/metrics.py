"""Figures for Prometheus."""

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from reidserve.api.metrics import holdings_text
from reidserve.api.permissions import MONITOR, Caller
from reidserve.api.router import Router
from reidserve.api.state import AppState
from reidserve.service.runtime import monitoring

router = Router("health")


@router.endpoint("GET", "/metrics", MONITOR, response_class=PlainTextResponse)
def read_metrics(state: AppState, caller: Caller) -> Response:
    """Read the metrics.

    A key that is limited to galleries gets only their sizes and their jobs.
    """
    text = holdings_text(*monitoring.holdings(state.context, caller.galleries))
    if caller.galleries is None:
        text += state.metrics.text()
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
