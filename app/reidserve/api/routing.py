"""Routes that apply the key's rights and the limits on a request before FastAPI reads its body."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.types import Message

from reidserve.api import rights
from reidserve.api.state import RequestPool, State, state_of
from reidserve.api.strictness import Inputs
from reidserve.service.errors import InvalidRequestError, TooLargeError
from reidserve.service.runtime.timing import stage
from reidserve.settings import Settings

_FIELDS_PER_FILE = 8
_OTHER_FIELDS = 1000
_FIELD_BYTES = 2**20


class JsonRoute(APIRoute):
    """A route with a small body or none."""

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        right = rights.declared(self.path, self.openapi_extra)

        async def handle_within_limits(request: Request) -> Response:
            state = await state_of(request)
            await rights.enforce(right, request, state.context)
            self.inputs.check_query(request)
            async with self.admit(request, state) as admitted:
                return await handle(admitted)

        return handle_within_limits

    @asynccontextmanager
    async def admit(self, request: Request, state: State) -> AsyncIterator[Request]:
        """Yield the request with its body read."""
        bounded = _bounded(request, state.context.settings.max_json_bytes, "REID_MAX_JSON_BYTES")
        self.inputs.check_json(await bounded.body())
        yield bounded


class UploadRoute(JsonRoute):
    """A route that takes files, and waits in the uploads' lane."""

    def lane(self, state: State) -> RequestPool:
        return state.uploads

    @asynccontextmanager
    async def admit(self, request: Request, state: State) -> AsyncIterator[Request]:
        settings = state.context.settings
        bounded = _bounded(request, settings.max_request_bytes, "REID_MAX_REQUEST_BYTES")
        announced = int(request.headers.get("content-length", settings.max_request_bytes))
        with self.lane(state).place(announced / settings.max_request_bytes):
            with stage("receive"):
                form = await _read_form(bounded, settings)
            try:
                self.inputs.check_form(request, form)
                yield bounded
            finally:
                await form.close()


class SearchRoute(UploadRoute):
    """A route that takes files, and waits in the searches' lane."""

    def lane(self, state: State) -> RequestPool:
        return state.searches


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
    """Parse the form. The request keeps it for FastAPI."""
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
