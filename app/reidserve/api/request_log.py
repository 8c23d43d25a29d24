"""Middleware that gives each request an id, logs and counts it, and answers unexpected errors."""

import asyncio
import logging
import re
import secrets
from collections.abc import Sequence
from time import perf_counter

from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reidserve.api.metrics import Metrics
from reidserve.api.problems import failure
from reidserve.service.runtime import timing

logger = logging.getLogger("reidserve.requests")

_HEADER = b"x-request-id"
_ALLOWED_ID = re.compile(rb"(?!reid_)[\w.:=-]{1,128}")
"""A request id that a client may choose. It is logged, so it must not look like an API key."""

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
_POLLED = frozenset({"/healthz", "/readyz", "/metrics"})
_OTHER = "other"


class LogRequests:
    """Records a request under its route's template, since paths and queries hold people's names."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        self._metrics = metrics
        self._templates = {
            getattr(route, "endpoint", None): route.path_format
            for route in iter_route_contexts(routes)
        } | {None: _OTHER}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, status, trace = perf_counter(), 0, timing.Trace(_request_id(scope))

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (_HEADER, trace.request_id.encode())]
            await send(message)

        token = timing.current.set(trace)
        try:
            await self._app(scope, receive, send_with_id)
        except (Exception, asyncio.CancelledError) as error:
            logger.exception("The request failed")
            if status:  # An answer that is left unfinished makes the server drop the connection.
                status = 500
            else:
                await failure(error)(scope, receive, send_with_id)
        finally:
            self._record(scope, status, perf_counter() - start, dict(trace.seconds))
            timing.current.reset(token)

    def _record(self, scope: Scope, status: int, seconds: float, stages: dict[str, float]) -> None:
        method = scope["method"] if scope["method"] in _METHODS else _OTHER
        route = self._templates.get(scope.get("endpoint")) or _OTHER
        self._metrics.count(method, route, status, seconds, stages)
        if status != 200 or route not in _POLLED:
            fields = {"method": method, "route": route, "status": status, "ms": _ms(seconds)}
            fields["stages_ms"] = {stage: _ms(spent) for stage, spent in stages.items()}
            logger.info("%s %s %s", method, route, status, extra={"fields": fields})


def _request_id(scope: Scope) -> str:
    offered = next((value for name, value in scope["headers"] if name == _HEADER), b"")
    return offered.decode() if _ALLOWED_ID.fullmatch(offered) else secrets.token_hex(16)


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 2)
