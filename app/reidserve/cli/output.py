"""What commands print. Text is shown as it is, never as markup or as terminal escapes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, line breaks, changes of direction, and bytes that are not UTF-8."""

_UNBOUNDED = 10_000
_OPTION = re.compile(
    r"(?<=[ (])(labels|pattern|(?:time|box)_format|(?:sheet_)?encoding)(?:=|(?= such))"
)


def with_flags(message: str) -> str:
    """Rewrite the API's options in a message as flags: `labels=none` becomes `--labels none`."""
    flagged = _OPTION.sub(
        lambda m: f"--{m[1].replace('_', '-')}{' ' * m[0].endswith('=')}", message
    )
    return flagged.replace("relabel=true", "--relabel").replace("replace=true", "--replace")


def plain(text: object) -> str:
    """The text as one line, with the characters that control a terminal escaped."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: str) -> None:
    print(plain(text), flush=True)


def say_on_stderr(text: str) -> None:
    print(plain(text), file=sys.stderr)


def counted(count: int, one: str, many: str | None = None) -> str:
    """A count with its noun, such as "1 image" or "1,200 images"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value), indent=2))


def print_result(record: object, as_json: bool, text: str) -> None:
    """Print a command's result as JSON, or else its one-line description."""
    if as_json:
        print_json(record)
    else:
        say(text)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table in which no cell is truncated. In a pipe, each row is one line."""
    columns = (Column(header, overflow="fold") for header in headers)
    table = Table(*columns, box=None, pad_edge=False, show_header=any(headers))
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console()
    if not console.is_terminal:
        console.width = _UNBOUNDED
    console.print(table)


def print_records(records: Iterable[object], fields: Sequence[str], as_json: bool) -> None:
    """Print the given fields of the records as a table, or all their fields as JSON."""
    if as_json:
        print_json(list(records))
    else:
        rows = ([getattr(record, field) for field in fields] for record in records)
        print_table([field.replace("_", " ") for field in fields], rows)


def print_fields(**fields: object) -> None:
    """Print one line for each name and value."""
    print_table(("", ""), ((name.replace("_", " "), value) for name, value in fields.items()))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(plain, value))
    if isinstance(value, dict):
        return "; ".join(f"{plain(name)}: {_cell(each)}" for name, each in value.items())
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}Z"
    return "-" if value is None else plain(value)
