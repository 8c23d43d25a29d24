"""The role that each route requires. A route passes one of these constants as `openapi_extra`."""

from collections.abc import Mapping
from typing import Annotated, Any, cast

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from reidserve.service.access.access import Grant
from reidserve.service.context import Context
from reidserve.service.errors import InvalidRequestError

_ROLE, _UNLIMITED = "x-role", "x-all-galleries"

MONITOR: dict[str, Any] = {_ROLE: "monitor"}
SEARCH: dict[str, Any] = {_ROLE: "search"}
WRITE: dict[str, Any] = {_ROLE: "write"}
ADMIN: dict[str, Any] = {_ROLE: "admin"}
SERVER_ADMIN: dict[str, Any] = {_ROLE: "admin", _UNLIMITED: True}


async def _grant_of(request: Request) -> Grant:
    return cast(Grant, request.auth)


Caller = Annotated[Grant, Depends(_grant_of)]
"""The key's grant. `enforce` checks only the path, so routes check bodies and lists with this."""


def declared(path: str, extra: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """A route's required right. A route that declares none cannot be created."""
    if not extra or _ROLE not in extra:
        raise TypeError(f"The route {path} declares no right. Give it one as openapi_extra.")
    return extra


async def enforce(right: Mapping[str, Any], request: Request, context: Context) -> None:
    """Check the role, and that the gallery, job and model in the path are in scope."""
    grant = await _grant_of(request)
    grant.check_role(right[_ROLE])
    if right.get(_UNLIMITED):
        grant.check_unlimited()
    named = request.path_params
    grant.check_galleries(named.get("gallery"))
    if "\0" in named.get("model_id", ""):  # It is looked up before FastAPI has validated it.
        raise InvalidRequestError("A model's id holds no control characters. Check the id.")
    if records := {name: named[name] for name in ("job_id", "model_id") if name in named}:
        await run_in_threadpool(lambda: grant.check_records(context, **records))
