"""Middleware that identifies a request's API key. `permissions` checks what the key may do."""

import secrets

from fastapi.security.utils import get_authorization_scheme_param
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from reidserve.api.problems import problem
from reidserve.service.access import keys
from reidserve.service.access.access import Grant
from reidserve.service.context import Context
from reidserve.service.runtime import timing
from reidserve.settings import find_api_key
from reidserve.web.console import is_console

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/openapi.json"})


def _is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or is_console(path)


class RequireKey:
    """Guards every path but the public ones, and leaves the key's grant in the scope's `auth`.

    This is middleware because FastAPI reads a request's whole body before it runs a dependency.
    """

    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._context = context
        self._is_sqlite = context.database.is_sqlite
        # Replicas list their key files among the stored keys, where they can be revoked.
        is_listed = not self._is_sqlite and context.settings.api_key is None
        self._own_key = None if is_listed else find_api_key(context.settings).encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_public(scope["path"]):
            await self._app(scope, receive, send)
            return
        if grant := await self._grant(scope):
            scope["auth"] = grant
            if trace := timing.current.get():
                trace.actor = str(grant.key_id or "owner")
            await self._app(scope, receive, send)
            return
        detail = (
            "The API key is missing, wrong or revoked. Send the header 'Authorization: Bearer "
            "KEY', with a key from `reid keys create`, or the value of REID_API_KEY or of the file "
            "api-key in the server's data folder."
        )
        refusal = problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        await refusal(scope, receive, send)

    async def _grant(self, scope: Scope) -> Grant | None:
        scheme, key = get_authorization_scheme_param(Headers(scope=scope).get("authorization"))
        offered = key.encode("latin-1")  # Back to the bytes that were sent.
        if scheme.lower() != "bearer":
            return None
        if self._own_key and secrets.compare_digest(offered, self._own_key):
            return Grant("admin")
        if self._is_sqlite:
            # One indexed read, which waits for no writer and is quicker than a change of thread.
            return keys.recognise(self._context, offered)
        return await run_in_threadpool(keys.recognise, self._context, offered)
