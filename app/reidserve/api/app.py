"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from reidserve.api.authentication import RequireKey
from reidserve.api.metrics import Metrics
from reidserve.api.problems import documented, handle_errors
from reidserve.api.request_log import LogRequests
from reidserve.api.request_pool import RequestPool
from reidserve.api.routes import (
    audit,
    confirmations,
    detection,
    evaluations,
    expiry,
    galleries,
    health,
    identities,
    images,
    import_export,
    jobs,
    keys,
    metrics,
    models,
    search,
    tracks,
    videos,
)
from reidserve.api.state import State
from reidserve.service.context import Context
from reidserve.service.jobs.supervisor import supervised_worker
from reidserve.service.runtime.startup import WarmUp
from reidserve.web.console import mount_console

_DESCRIPTION = """
Upload person crops to a gallery, post a probe, and get the gallery's images ranked. Label a few
hundred people and train, and matching adapts to your cameras.

Errors are RFC 9457 problem details, whose `detail` names the cause and the remedy.
"""
_COMMON_ERRORS = documented(400, 401, 403, 404, 408, 413, 422, 503, 507)


def create_app(context: Context) -> FastAPI:
    """The application. While it is served, it warms up and keeps a worker running."""
    settings = context.settings
    uploads = RequestPool(settings.upload_threads, settings.max_queued_requests)
    batches = RequestPool(settings.search_threads, settings.max_queued_requests)
    searches = RequestPool(settings.search_threads, settings.max_queued_requests, is_urgent=True)
    meters = Metrics(uploads=uploads, batches=batches, searches=searches)
    state = State(context, WarmUp(context), uploads, batches, searches, meters)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with supervised_worker(settings), state.warm_up.in_background():
            yield

    app = FastAPI(
        title="reidserve",
        version="1",
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's pages load their scripts from another site.
        redoc_url=None,
        servers=[{"url": "."}],  # Beside the schema, which holds under a proxy's sub-path too.
        # A client that collapses `galleries/g/images/..` must not be sent on to the gallery.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.reid = state
    app.add_middleware(RequireKey, context=context)
    app.add_middleware(LogRequests, metrics=state.metrics, routes=app.routes)
    if settings.cors_origins:
        # Outermost, since a preflight has no key, and a page must be able to read any refusal.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Retry-After", "X-Request-ID"],
        )
    handle_errors(app)

    mount_console(app)
    app.include_router(health.router)
    bearer = Depends(HTTPBearer(auto_error=False))  # For OpenAPI. `RequireKey` checks it.
    app.include_router(metrics.router, dependencies=[bearer], responses=_COMMON_ERRORS)
    for routes in (
        galleries,
        images,
        tracks,  # Before identities, whose path for a name would also take a route's.
        identities,
        search,
        detection,
        confirmations,
        models,
        import_export,
        videos,
        evaluations,
        jobs,
        keys,
        audit,
        expiry,
    ):
        app.include_router(
            routes.router, prefix="/v1", dependencies=[bearer], responses=_COMMON_ERRORS
        )
    return app
