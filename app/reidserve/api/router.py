"""Declaring routes, which check rights and limits before FastAPI reads a request's body."""

import inspect
from collections.abc import Callable, Coroutine, Sequence
from functools import cached_property
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.types import Message

from reidserve.api import permissions
from reidserve.api.inputs import large_files
from reidserve.api.inputs.unknown_fields import Inputs
from reidserve.api.problems import documented
from reidserve.api.request_pool import RequestPool
from reidserve.api.state import State, state_of
from reidserve.service.errors import InvalidRequestError, TooLargeError
from reidserve.service.runtime.timing import stage
from reidserve.settings import Settings

_FIELDS_PER_FILE = 8
_OTHER_FIELDS = 1000
_FIELD_BYTES = 2**20


class GuardedRoute(APIRoute):
    """Checks the key's rights, the size limits and the inputs' names, then calls the endpoint."""

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self)

    def pool(self, state: State) -> RequestPool:
        """The pool in which this route's requests queue, if they carry files."""
        if "search" not in self.tags:
            return state.uploads
        return state.batches if self.path.endswith(("/batch", "/detect")) else state.searches

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        right = permissions.declared(self.path, self.openapi_extra)

        async def handle_within_limits(request: Request) -> Response:
            state = await state_of(request)
            settings = state.context.settings
            await permissions.enforce(right, request, state.context)
            self.inputs.check_query(request)
            if not self.inputs.files:
                request = _bounded(request, settings.max_json_bytes, "REID_MAX_JSON_BYTES")
                self.inputs.check_json(await request.body())
                return await handle(request)
            is_video = "videos" in self.tags
            setting = "max_video_bytes" if is_video else "max_request_bytes"
            limit = getattr(settings, setting)
            request = _bounded(request, limit, f"REID_{setting.upper()}")
            announced = int(request.headers.get("content-length", limit))
            with self.pool(state).place(announced / limit):
                with stage("receive"):
                    if is_video:
                        await large_files.receive(request, state.context)
                    form = await _read_form(request, settings)
                try:
                    self.inputs.check_form(request, form)
                    return await handle(request)
                finally:
                    await form.close()

        return handle_within_limits


class Router(APIRouter):
    """The routes on one subject, which need a key."""

    def __init__(self, tag: str, prefix: str = "") -> None:
        super().__init__(prefix=prefix, tags=[tag], route_class=GuardedRoute)

    def endpoint(
        self,
        method: str,
        path: str,
        right: dict[str, Any],
        *,
        status: int = 200,
        errors: Sequence[int] = (),
        media_type: str | None = None,
        **options: Any,
    ) -> Callable[[Callable[..., Any]], None]:
        """Add a route. In OpenAPI, the first line of its function's docstring is the summary.

        `right` is a constant of `permissions`, `errors` are the statuses beyond those that any
        call can fail with, and `media_type` is that of an answer that is not JSON.
        """
        options |= {"status_code": status, "openapi_extra": right, "responses": documented(*errors)}
        if media_type:
            options["response_class"] = Response
            options["responses"][status] = {"content": {media_type: {}}}

        def add(function: Callable[..., Any]) -> None:
            # FastAPI takes what is left of the docstring as the description.
            summary, _, function.__doc__ = (inspect.getdoc(function) or "").partition("\n\n")
            self.api_route(path, methods=[method], summary=summary.rstrip("."), **options)(function)

        return add


def _bounded(request: Request, limit: int, setting: str) -> Request:
    """Refuse a body that is announced as too long, and stop reading one that turns out so."""

    def check(size: int) -> None:
        if size > limit:
            raise TooLargeError(
                f"The request's body is over the limit of {limit:,} bytes ({setting}). "
                "Send less at a time."
            )

    check(int(request.headers.get("content-length", 0)))
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return Request(request.scope, receive)


async def _read_form(request: Request, settings: Settings) -> FormData:
    """Parse the form within the limits. The request caches it, so FastAPI does not parse again."""
    try:
        return await request.form(
            max_files=settings.max_files,
            max_fields=_FIELDS_PER_FILE * settings.max_files + _OTHER_FIELDS,
            max_part_size=max(_FIELD_BYTES, settings.max_metadata_bytes),
        )
    except HTTPException as error:
        raise InvalidRequestError(
            f"The form cannot be read. {error.detail} Send multipart/form-data with at most "
            f"{settings.max_files:,} files (REID_MAX_FILES)."
        ) from None
