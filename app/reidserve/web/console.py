"""Serving the console and the API's description. They hold no data, so they need no key."""

from collections.abc import Sequence
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_OWN_FILES_ONLY = (
    "default-src 'none'",
    "script-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_CONSOLE_POLICY = (
    *_OWN_FILES_ONLY,
    "style-src 'self'",
    "img-src 'self' blob:",  # Thumbnails need the key, so a script fetches them.
    "require-trusted-types-for 'script'",  # The browser refuses to parse a string as HTML.
)
_SWAGGER_POLICY = (
    *_OWN_FILES_ONLY,
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' blob: data:",
)


class _Files(StaticFiles):
    async def get_response(
        self, path: str, scope: Scope, policy: Sequence[str] = _CONSOLE_POLICY
    ) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(
            {
                "Content-Security-Policy": "; ".join(policy),
                "X-Content-Type-Options": "nosniff",
                "Referrer-Policy": "no-referrer",
                "Cache-Control": "no-cache",  # Revalidated, so two releases' modules never mix.
            }
        )
        return response


def is_console(path: str) -> bool:
    """Whether a request for this path is for one of the two pages or their files."""
    return path in ("/", "/docs") or path.startswith(("/console/", "/docs/"))


def mount_console(app: Starlette) -> None:
    files = _Files(directory=Path(__file__).with_name("static"))

    async def console(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    async def docs(request: Request) -> Response:
        return await files.get_response("docs.html", request.scope, _SWAGGER_POLICY)

    app.add_route("/", console, include_in_schema=False)
    app.add_route("/docs", docs, include_in_schema=False)
    app.mount("/console", files)
    app.mount("/docs", _Files(packages=[("fastapi_offline", "static")]))  # Swagger UI's files.
