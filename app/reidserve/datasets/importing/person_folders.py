"""Which folders are people, where images lie in one folder per person."""

import re
from collections.abc import Collection, Sequence
from posixpath import basename, commonpath, dirname

from reidserve.datasets.importing.non_names import PERSON_CLASS, Kind, kind_of
from reidserve.errors import BadDatasetError

BY_FOLDER = "{identity}/*"

_TRACK_PARENTS = ("camera", "place", "date", "track")
"""Kinds of folder whose numbered subfolders are as likely tracks as people."""


def classify_folders(folders: Collection[str], trusted: bool) -> dict[str, Kind | None]:
    """What each folder of images stands for, with None for a person.

    The top folder is left out if it holds the others. Where the folders can be read in two ways,
    this refuses, unless the user has `trusted` the last folder of each path to be the person.
    """
    named = sorted(set(folders) - {""})
    top = commonpath(named) if named else ""
    if len(named) > 1:
        named = [folder for folder in named if folder != top]
    kinds = {folder: kind_of(folder) for folder in named}
    doubted = {folder: kind_of(folder, doubtful=True) for folder in named}
    if any(kind not in (None, "placeholder") for kind in kinds.values()):
        if None not in doubted.values():
            kinds = doubted
        else:
            _check_mixed_kinds(doubted)
    elif None not in doubted.values() and None in kinds.values() and not trusted:
        folder = next(folder for folder in named if kinds[folder] is None)
        raise _ambiguous(
            f"The folder {folder!r} may be named for a person or for a {doubted[folder]}.",
            _pattern_for([folder]),
        )
    if not trusted:
        _check_nesting(kinds, top)
        _check_names_differ([folder for folder in named if kinds[folder] is None])
    return kinds


def _check_mixed_kinds(kinds: dict[str, Kind | None]) -> None:
    """Refuse to take a folder for a person among non-people, as `annex` beside `door`, `hall`."""
    people = [folder for folder, kind in kinds.items() if kind is None]
    others = [folder for folder, kind in kinds.items() if kind not in (None, "placeholder")]
    classes = [folder for folder in others if PERSON_CLASS.fullmatch(basename(folder))]
    if classes or len(others) >= len(people):
        other = (classes or others)[0]
        raise _ambiguous(
            f"The folder {other!r} is named for a {kinds[other]}, so {people[0]!r} may be no "
            "person either.",
            _pattern_for([other]),
        )


def _check_nesting(kinds: dict[str, Kind | None], top: str) -> None:
    for folder, kind in kinds.items():
        above = _between(top, folder)[:-1]
        if person := next((each for each in above if not kind_of(each, doubtful=True)), None):
            raise _ambiguous(
                f"In {folder!r}, the person may be {basename(person)!r} or {basename(folder)!r}. "
                "A folder's name may be a person's or a camera's, a track's or a group's.",
                _pattern_for([*above, folder], person),
            )
        source = kind_of(dirname(folder), doubtful=True)
        if not kind and source in _TRACK_PARENTS and _is_number(basename(folder)):
            raise _ambiguous(
                f"The folder {folder!r} may be a person, or a tracker's number for a track.",
                "{camera}/{track}/*" if source in ("camera", "place") else "{track}/*",
            )


def _check_names_differ(people: Sequence[str]) -> None:
    first_named: dict[str, str] = {}
    for folder in people:
        other = first_named.setdefault(basename(folder), folder)
        if other != folder:
            at_camera = kind_of(dirname(folder), doubtful=True) in ("camera", "place")
            raise BadDatasetError(
                f"The folders {other!r} and {folder!r} have one name, but may hold different "
                "people: two splits or days often both number theirs from the start. If they are "
                "one person, give "
                + ("pattern='{camera}/{identity}/*'" if at_camera else "labels=paths")
                + ". If not, give pattern='{identity}/{identity}/*', which joins both names."
            )


def _is_number(name: str) -> bool:
    return bool(re.fullmatch(r"(?i)(t|id|obj|object)?[\W_]?\d+", name))


def _between(top: str, folder: str) -> list[str]:
    """The folders below `top`, down to `folder` itself."""
    return [*_between(top, dirname(folder)), folder] if len(folder) > len(top) else []


def _pattern_for(folders: Sequence[str], person: str | None = None) -> str | None:
    """The pattern that reads a path of these folders with `person` as the person, if any."""
    fields = {"camera": "{camera}", "place": "{camera}", "track": "{track}"}
    parts = [
        "{identity}" if folder == person else fields.get(kind_of(folder, doubtful=True) or "", "*")
        for folder in folders
    ]
    return "/".join([*parts, "*"]) if set(parts) != {"*"} else None


def _ambiguous(doubt: str, pattern: str | None) -> BadDatasetError:
    other = f" For the other reading, give pattern='{pattern}'." if pattern else ""
    return BadDatasetError(
        f"{doubt} If the folder that holds an image is its person, give pattern='{BY_FOLDER}'."
        f"{other} To store the images unlabelled, give labels=none."
    )
