"""Refusing the parts of a request that FastAPI would silently drop.

It ignores query parameters that it does not know, and a body where it expects none, and keeps only
the last of a repeated value. A misspelt filter would then give wrong results, and no error.
"""

import json
import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, get_args, get_origin

from fastapi import Request, UploadFile, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from starlette.datastructures import FormData

from reidserve.service.errors import InvalidRequestError

_MULTIPART, _URL_ENCODED = "multipart/form-data", "application/x-www-form-urlencoded"


class Inputs:
    """The query parameters and the body's fields that a route takes, each with its type."""

    def __init__(self, route: APIRoute) -> None:
        self._query = {
            each.alias: each.field_info.annotation
            for each in get_flat_params(route.dependant)
            if isinstance(each.field_info, params.Query)
        }
        model = route.body_field.field_info.annotation if route.body_field else None
        fields = getattr(model, "model_fields", {})
        self._body = {name: field.annotation for name, field in fields.items()}
        self.files = [name for name, kind in self._body.items() if _holds(kind, UploadFile)]
        """The names of the body's fields that carry files."""

    def check_query(self, request: Request) -> None:
        names = [name for name, _ in request.query_params.multi_items()]
        for name in names:
            if name in self._body and name not in self._query:
                raise InvalidRequestError(f"Send {name} in the request's body, not in its URL.")
        _check_names("query parameter", names, self._query)

    def check_json(self, body: bytes) -> None:
        try:
            pairs = json.loads(body or b"null", object_pairs_hook=tuple)
        except (ValueError, RecursionError):
            pairs = body
        if pairs and not self._body:
            raise InvalidRequestError("This call takes no body. /docs describes what it takes.")
        if isinstance(pairs, tuple):  # Of any other body, validation says what is wrong.
            _check_names("field", (name for name, _ in pairs), dict.fromkeys(self._body))

    def check_form(self, request: Request, form: FormData) -> None:
        files = self.files
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        # A form without files may be URL-encoded, but curl calls any body so.
        is_form = kind == _MULTIPART or (kind == _URL_ENCODED and all(map(str.isidentifier, form)))
        if not is_form or any(
            value and isinstance(value, str) for name in files for value in form.getlist(name)
        ):
            raise InvalidRequestError(
                f"Send the body as {_MULTIPART}, with each file as a part named `{files[0]}` that "
                f"has a filename, as `curl -F {files[0]}=@FILE` does."
            )
        _check_names("field", (name for name, _ in form.multi_items()), self._body)


def _check_names(what: str, names: Iterable[str], known: Mapping[str, Any]) -> None:
    for name, count in Counter(names).items():
        if name not in known:
            takes = ", ".join(known) or "none"
            raise InvalidRequestError(
                f"This call has no {what} {reprlib.repr(name)}. It takes {takes}."
            )
        if count > 1 and not _holds(known[name], list):
            raise InvalidRequestError(f"The {what} {name} is given {count} times. Give it once.")


def _holds(annotation: Any, kind: type) -> bool:
    """Whether the type is of this kind, or is made of one that is."""
    outer = get_origin(annotation) or annotation
    return outer is kind or any(_holds(inner, kind) for inner in get_args(annotation))
