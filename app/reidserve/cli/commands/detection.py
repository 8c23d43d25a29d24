"""`reid detect`, and choosing one of a photo's people for another command."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reidserve.cli.options import AsJson, Overwrite, connected, sheet_format
from reidserve.cli.output import counted, percent, print_json, print_table, say
from reidserve.client import Client, SeveralPeopleError
from reidserve.client.results import Detection, FramePeople
from reidserve.client.saving import new_file
from reidserve.datasets.importing.frames import FRAMES_AT_ONCE
from reidserve.errors import ReidError
from reidserve.imaging.boxes import Edges

Person = Annotated[
    int | None, Option(min=1, help="Which of a photo's people is meant, counted from the left.")
]
Detect = Annotated[
    bool | None,
    Option(help="Whether to cut the person out of each file.", show_default="if it is a photo"),
]


@connected
def detect(
    client: Client,
    files: Annotated[list[Path], Argument(help="Whole frames or photos.")],
    sheet: Annotated[
        Path | None, Option(help="Also draw the people, with their numbers, in this PNG or JPEG.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find the people in frames. Nothing is stored."""
    picture_format = sheet_format(sheet) if sheet else None
    frames: list[FramePeople] = []
    for at in range(0, len(files), FRAMES_AT_ONCE):
        frames += client.detect(files[at : at + FRAMES_AT_ONCE])
    if sheet:
        from reidserve.cli.display.contact_sheet import people_sheet

        with new_file(sheet, overwrite) as output:
            people_sheet(files, frames).save(output, picture_format)
    if as_json:
        print_json(frames)
    for file, frame in [] if as_json else zip(files, frames, strict=True):
        say(f"{file}: {frame.error or counted(len(frame.people), 'person', 'people')}")
        if frame.people:
            _print_people(frame.people)
    if failed := sum(bool(frame.error) for frame in frames):
        raise ReidError(f"{counted(failed, 'file')} could not be read.")


def box_of_person(client: Client, files: Sequence[Path], person: int, has_box: bool) -> Edges:
    """The box of the person whom `--person` names."""
    if len(files) != 1 or has_box:
        raise ReidError("--person chooses within one photo. Give one file, and no --box.")
    [frame] = client.detect(files)
    if frame.error:
        raise ReidError(f"{files[0]}: {frame.error}")
    if person > len(frame.people):
        found = counted(len(frame.people), "person", "people")
        raise ReidError(f"{files[0]} shows {found}, so it has no person {person}.")
    return frame.people[person - 1].box


@contextmanager
def offering_people(files: Sequence[Path], as_json: bool) -> Iterator[None]:
    """If a probe shows several people, list them, and say how to choose one."""
    try:
        yield
    except SeveralPeopleError as error:
        file = files[error.file_index]
        if as_json:
            print_json({"file_index": error.file_index, "people": error.people})
        else:
            _print_people(error.people)
        choice = "--person and a number" if len(files) == 1 else "a --box for each file"
        raise ReidError(
            f"{file} shows {len(error.people)} people. Choose one with {choice}. "
            f"To see them, run: reid detect {file} --sheet people.png"
        ) from None


def _print_people(people: Sequence[Detection]) -> None:
    rows = (
        (number, ",".join(map(str, person.box)), percent(person.confidence))
        for number, person in enumerate(people, 1)
    )
    print_table(("person", "box", "confidence"), rows)
