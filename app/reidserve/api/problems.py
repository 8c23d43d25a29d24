"""Every error as RFC 9457 problem details, in responses and in the OpenAPI document."""

import asyncio
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from reidserve.datasets.importing.sources import ArchiveTooLargeError
from reidserve.errors import (
    BadDatasetError,
    BadImageError,
    IncompatibleModelError,
    ReidError,
    WeightsUnavailableError,
)
from reidserve.imaging.files import OutOfMemoryError
from reidserve.service.errors import (
    BusyError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    NotReadyError,
    TooLargeError,
)
from reidserve.service.ingest.photos import SeveralPeopleError
from reidserve.service.runtime import timing
from reidserve.service.runtime.faults import DatabaseUnavailableError, DiskFullError, explained

MEDIA_TYPE = "application/problem+json"

_KINDS: Mapping[type[ReidError], tuple[int, str]] = {
    ForbiddenError: (403, "forbidden"),
    NotFoundError: (404, "not-found"),
    ConflictError: (409, "conflict"),
    IncompatibleModelError: (409, "incompatible-model"),
    TooLargeError: (413, "too-large"),
    ArchiveTooLargeError: (413, "too-large"),
    BadDatasetError: (422, "bad-archive"),
    BadImageError: (422, "bad-image"),
    SeveralPeopleError: (422, "several-people"),
    BusyError: (429, "busy"),
    NotReadyError: (503, "not-ready"),
    WeightsUnavailableError: (503, "weights-unavailable"),
    DatabaseUnavailableError: (503, "database-unavailable"),
    OutOfMemoryError: (503, "out-of-memory"),
    DiskFullError: (507, "disk-full"),
    ReidError: (422, "invalid-request"),
}
"""The first entry that an error is an instance of gives its status and its type."""

_RETRY_AFTER = {"Retry-After": "2"}
_MOST_FAULTS_SHOWN = 10


class Problem(BaseModel):
    type: str = Field(examples=["urn:reidserve:problem:not-found"])
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(
        description="The cause, and the remedy.",
        examples=["There is no gallery 'lobby'. Check the name, or create it first."],
    )
    request_id: str | None = Field(
        description="As in the header `X-Request-ID`, and in the server's log.",
        examples=["5f0c1de2a9b84c7e91d3a6b07c42e8f1"],
    )


def problem(
    status: int, kind: str, detail: str, headers: Mapping[str, str] | None = None, **members: Any
) -> JSONResponse:
    """An error's response. `members` are further fields that this kind of problem has."""
    trace = timing.current.get()
    body = Problem(
        type=f"urn:reidserve:problem:{kind}",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        request_id=trace.request_id if trace else None,
    )
    return JSONResponse(body.model_dump() | members, status, headers, MEDIA_TYPE)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that can fail with these statuses."""
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {code: {"description": HTTPStatus(code).phrase, "content": content} for code in statuses}


def handle_errors(app: FastAPI) -> None:
    app.exception_handler(ReidError)(_on_reid_error)
    app.exception_handler(RequestValidationError)(_on_invalid_request)
    app.exception_handler(HTTPException)(_on_http_error)
    app.exception_handler(ClientDisconnect)(_on_disconnect)


def failure(error: BaseException) -> JSONResponse:
    """The answer to an error that no handler knows."""
    if isinstance(error, asyncio.CancelledError):
        detail = "The server shut down before it could answer. Check whether the call took effect."
        return problem(503, "shut-down", detail, _RETRY_AFTER)
    if isinstance(error, MemoryError):
        detail = "The server ran out of memory. Try again, or send less at a time."
        return _refusal(OutOfMemoryError(detail))
    if fault := explained(error):
        return _refusal(fault)
    detail = f"The server hit an unexpected {type(error).__name__}. Its log has the cause."
    return problem(500, "internal-error", detail)


async def _on_reid_error(_: Request, error: ReidError) -> JSONResponse:
    return _refusal(error)


def _refusal(error: ReidError) -> JSONResponse:
    status, kind = next(entry for family, entry in _KINDS.items() if isinstance(error, family))
    if isinstance(error, SeveralPeopleError):
        people = [person.model_dump() for person in error.people]
        return problem(status, kind, str(error), file_index=error.file_index, people=people)
    return problem(status, kind, str(error), _RETRY_AFTER if status in (429, 503) else None)


async def _on_invalid_request(_: Request, error: RequestValidationError) -> JSONResponse:
    faults = "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in error.errors()[:_MOST_FAULTS_SHOWN]
    )
    if isinstance(error.body, bytes):  # FastAPI parses only a body that is declared as JSON.
        faults = "The body is not declared as JSON. Send 'Content-Type: application/json'"
    return problem(422, "invalid-request", f"{faults}. /docs describes what this call takes.")


async def _on_http_error(request: Request, error: HTTPException) -> JSONResponse:
    kind = HTTPStatus(error.status_code).phrase.lower().replace(" ", "-")
    detail = (
        f"{request.method} {request.scope['path']}: {error.detail}. /docs describes every call."
    )
    return problem(error.status_code, kind, detail, error.headers)


async def _on_disconnect(_: Request, error: ClientDisconnect) -> JSONResponse:
    """Answer a client that has gone, so that a dropped connection is not logged as a fault."""
    return problem(400, "bad-request", "The request's body was cut off. Send it again.")
