"""The file of a backup: a zip with a manifest, and a stream of rows for each table.

A row is a line with a JSON array, followed by the bytes of its binary values. In the array, such a
value is `{"bytes": LENGTH}` and a time is `{"time": ISO_8601}`. A JSON column is held as its text.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from reidserve.errors import ReidError

_MANIFEST = "manifest.json"


class TableContents(BaseModel):
    """What a backup holds of one table."""

    columns: list[str]
    rows: int
    last_id: int | None
    """The highest id that the table has given out, if it generates its ids."""


class Manifest(BaseModel):
    format: Literal["reidserve backup 1"] = "reidserve backup 1"
    revision: str
    made_at: AwareDatetime
    tables: dict[str, TableContents]


def write_rows(archive: ZipFile, table: str, rows: Iterable[Sequence[Any]]) -> int:
    """Write a table's rows, and return their number."""
    count = 0
    with archive.open(_member(table), "w", force_zip64=True) as stream:
        for row in rows:
            line = json.dumps(list(row), default=_encode).encode()
            stream.writelines([line, b"\n", *(each for each in row if isinstance(each, bytes))])
            count += 1
    return count


def write_manifest(archive: ZipFile, manifest: Manifest) -> None:
    archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))


@contextmanager
def checked(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Open a backup, after verifying all its checksums."""
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            members = set(archive.namelist())
            manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
            if archive.testzip() or members != {_MANIFEST, *map(_member, manifest.tables)}:
                raise BadZipFile
        except Exception as error:  # A damaged header fails the parser in any number of ways.
            raise ReidError(
                f"{path} is damaged, cut off, or no backup that this release knows. "
                "Copy it again, or use another backup."
            ) from error
        yield archive, manifest


def read_rows(archive: ZipFile, table: str) -> Iterator[tuple[list[Any], int]]:
    """A table's rows, each with its size in bytes."""
    with BufferedReader(archive.open(_member(table))) as stream:  # type: ignore[type-var]
        for line in stream:
            row = json.loads(line, object_hook=lambda encoded: _decode(encoded, stream))
            yield row, len(line) + sum(len(each) for each in row if isinstance(each, bytes))


def _member(table: str) -> str:
    return f"tables/{table}"


def _encode(value: bytes | datetime) -> dict[str, Any]:
    return {"bytes": len(value)} if isinstance(value, bytes) else {"time": value.isoformat()}


def _decode(encoded: dict[str, Any], stream: IO[bytes]) -> bytes | datetime:
    if "bytes" in encoded:
        return stream.read(encoded["bytes"])
    return datetime.fromisoformat(encoded["time"])
