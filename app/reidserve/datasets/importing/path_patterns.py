"""Patterns such as `{camera}/{identity}/{track}/*`, which say where paths hold their labels."""

import re
from collections import Counter
from collections.abc import Iterable

from reidserve.errors import BadDatasetError

FIELDS = {
    "identity": "identity",
    "camera": "camera",
    "track": "track_id",
    "time": "captured_at",
    "split": "split",
}
"""A field's name in a pattern, and the label that it gives."""

LabelsByPath = dict[str, dict[str, str]]
"""For each path that fits, the text of its labels."""

_TOKEN = re.compile(r"\{(\w+)(?::([1-9]\d?|#))?\}|.", re.DOTALL)
_WILDCARDS = {"?": "[^/]", "#": r"(?<!\d)\d++"}
_SUFFIX = r"(?:\.[^./]+)?\Z"


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A regular expression to search a path with. A repeated field's groups are numbered."""
    parts = pattern.replace("\\", "/").strip("/").split("/")
    if parts.count("**") > 1 or parts[:-1].count("**") != pattern.count("**") - (parts[-1] == "**"):
        raise BadDatasetError(f"In the pattern {pattern!r}, ** may stand once, between slashes.")
    if parts[-1] == "**":
        parts.append("*")
    seen: Counter[str] = Counter()
    pieces = ["^" if "**" in parts else "(?:^|/)"]
    for place, part in enumerate(parts, start=1):
        end = _SUFFIX if place == len(parts) else "/"
        pieces.append("(?:[^/]+/)*" if part == "**" else _compile_name(part, end, seen))
    if not seen:
        raise BadDatasetError(
            f"The pattern {pattern!r} has no field. Write one such as '{{camera}}/{{identity}}/*'."
        )
    return re.compile("".join(pieces))


def _compile_name(name: str, end: str, seen: Counter[str]) -> str:
    """Each piece of any length ends where the text after it first fits.

    As in `fnmatch`, that choice is final, so no pattern can make a search take long.
    """
    runs = [""]
    for token in _TOKEN.finditer(name):
        field, width = token.groups()
        if field in FIELDS:
            seen[field] += 1
            text = _WILDCARDS.get(width, f"[^/]{{{width}}}") if width else "[^/]+?"
            piece = f"(?P<{field}{seen[field]}>{text})"
        elif field or token[0] in "{}":
            raise BadDatasetError(
                f"A pattern cannot hold {token[0]!r}. Its fields are "
                f"{', '.join(f'{{{each}}}' for each in FIELDS)}, and * stands for any other text."
            )
        else:
            piece = "[^/]*?" if token[0] == "*" else _WILDCARDS.get(token[0], re.escape(token[0]))
        if token[0] == "*" or (field and not width):
            runs.append("")
        runs[-1] += piece
    runs[-1] += end
    return "".join(f"(?>{run})" for run in runs)


def match_paths(pattern: re.Pattern[str], paths: Iterable[str]) -> LabelsByPath:
    """Read the labels of the paths that a compiled pattern fits."""
    return {path: _labels_of(match) for path in paths if (match := pattern.search(path))}


def _labels_of(match: re.Match[str]) -> dict[str, str]:
    """The labels that a path gives. The parts of a repeated field are joined by hyphens."""
    found: dict[str, list[str]] = {}
    for group, text in match.groupdict().items():
        if text is not None:
            found.setdefault(FIELDS[group.rstrip("0123456789")], []).append(text)
    return {label: "-".join(parts) for label, parts in found.items()}
