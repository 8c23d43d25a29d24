"""What the calls on every subject share: paths, parsed answers and paging."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from reidserve.client import results
from reidserve.client.connection import Connection, ServiceError, escaped, route

Record = TypeVar("Record")
FilePath = str | PathLike[str]

PAGE_SIZE = 1000
"""The most items that a page holds, and the most keys that a lookup takes."""


class Calls(Connection):
    def _call(self, record_type: type[Record], method: str, path: str, **options: Any) -> Record:
        return _parsed(record_type, self._send(method, path, **options))

    def _post_file(
        self, record_type: type[Record], path: str, file: FilePath, **options: Any
    ) -> Record:
        with Path(file).open("rb") as stream:
            return self._call(
                record_type, "POST", path, files={"file": ("archive", stream)}, **options
            )

    def _erase(self, path: str) -> results.Erasure | None:
        response = self._send("DELETE", path)
        return _parsed(results.Erasure, response) if response.is_success else None

    def _start(self, method: str, path: str, **options: Any) -> str:
        """Start a job. A retry could start a second, so only an unsent request is retried."""
        return self._call(results.Accepted, method, path, repeatable=False, **options).job_id

    def _list(
        self, record_type: type[Record], path: str, newest_first: bool, **filters: object
    ) -> Iterator[Record]:
        params = {name: value for name, value in filters.items() if value is not None}
        params |= {"limit": PAGE_SIZE, "order": "newest" if newest_first else "oldest"}
        while True:
            page = self._call(results.Page[record_type], "GET", path, params=params)  # type: ignore[valid-type]
            yield from page.items
            if page.next_cursor is None:
                return
            params["cursor"] = page.next_cursor


def _parsed(record_type: type[Record], response: httpx.Response) -> Record:
    try:
        return TypeAdapter(record_type).validate_json(response.content)
    except ValidationError as error:
        raise ServiceError(
            f"{response.url} did not answer as reidserve does. "
            "Check the address, and that client and server are of one release."
        ) from error


def as_list(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def gallery_route(gallery: str, *rest: str) -> str:
    return route("galleries", gallery, *rest)


def person_route(gallery: str, name: str) -> str:
    return f"{gallery_route(gallery, 'identities')}/{escaped(name)}"
