"""The API key."""

import secrets

from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from reidserve.api.problems import problem
from reidserve.web.console import is_console

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/docs", "/openapi.json"})


def _is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or is_console(path)


class RequireKey:
    """Guards every path but the public ones.

    This is middleware because FastAPI reads a request's whole body before it runs a dependency.
    """

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._key = key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_public(scope["path"]) or self._has_key(scope):
            await self._app(scope, receive, send)
            return
        detail = (
            "The API key is missing or wrong. Send the header 'Authorization: Bearer KEY', with "
            "the value of REID_API_KEY or of the file api-key in the server's data folder."
        )
        refusal = problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        await refusal(scope, receive, send)

    def _has_key(self, scope: Scope) -> bool:
        scheme, key = get_authorization_scheme_param(Headers(scope=scope).get("authorization"))
        offered = key.encode("latin-1")  # Back to the bytes that were sent.
        return scheme.lower() == "bearer" and secrets.compare_digest(offered, self._key)
